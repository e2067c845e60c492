import { expect, onTestFinished, test, vi } from 'vitest';
import { createGuard } from '../../src/guard/index.ts';
import { PATIENCE, serve } from '../support/server.ts';
import { shop } from './shop.ts';

// These start many processes in turn. The limit only catches hangs.
vi.setConfig({ testTimeout: 300_000 });

const RUNBOOK = `
name: regress
inputs: { trace: { description: A trace that shows the failure } }
steps:
  - { id: evidence, owner: on-call, action: preserve-evidence, with: { agent: shop } }
  - { id: regression, owner: on-call, action: add-regression, with: { agent: shop, trace: $(inputs.trace) } }
`;

test('add-regression files a case that fails, and is verified only once a release passes it', async () => {
  const { root, live } = await shop('', { 'runbooks/regress.yaml': RUNBOOK });
  const [twice, once] = await live(['ORD-100001', 'Do it again.'], ['ORD-100002', 'Refund it.']);
  const server = await serve(root);
  const { url, token, api, step } = server;
  async function deploy(release) {
    const guard = createGuard({ agent: 'shop', project: root, server: { url, token }, release });
    onTestFinished(() => guard.close());
    await guard.run({ input: {} }, async () => ({}));
    return guard;
  }

  const faulty = await deploy('1');
  const harmless = await server.reaches(
    await server.open('regress', { trace: once }),
    'regression',
    'failed',
  );
  expect(harmless.proof).toContain('must fail on the faulty agent, and its verdict is pass');
  const id = await server.open('regress', { trace: twice });
  expect((await server.reaches(id, 'regression', 'unverified')).proof).toContain(
    'No mended release is live yet',
  );
  expect((await api('cases')).cases).toMatchObject([
    { state: 'candidate', slice: 'complaint', failureClass: 'repeated-write' },
  ]);

  await faulty.close();
  const stillFaulty = await deploy('3');
  await expect
    .poll(() => step(id, 'regression'), PATIENCE)
    .toMatchObject({ state: 'unverified', proof: expect.stringContaining('its verdict on 3 is fail') });
  await stillFaulty.close();
  await deploy('2');
  expect((await server.reaches(id, 'regression', 'verified')).proof).toContain(
    'fails on release 1, and passes on 2',
  );
});
