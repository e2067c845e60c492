import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { PATIENCE, recorder } from '../support/server.ts';
import { sharedServer, shell } from './shared-server.ts';

const sent = {};
let isSlackDown = false;

const fb = sharedServer(
  async (onEnd, root) => {
    sent.hook = await recorder(() => 200, onEnd);
    sent.pager = await recorder(() => 202, onEnd);
    sent.slack = await recorder(() => (isSlackDown ? 503 : 200), onEnd);
    writeFileSync(join(root, 'slack-url'), `${sent.slack.url}/services/T0/B0/slack-secret`);
    return {
      publicUrl: 'https://firebreak.example',
      teams: {
        'on-call': { members: ['responder-1', 'responder-2'] },
        security: { members: ['security-lead'], notify: ['hook'] },
        hurried: { members: ['responder-1'], ackWithin: '300ms', escalateTo: 'security' },
        patient: { members: ['responder-1'], escalateTo: 'security' },
        loud: { notify: ['hook', 'pager', 'slack'] },
      },
      connectors: {
        hook: { type: 'webhook', url: sent.hook.url, token: { env: 'HOOK_TOKEN' } },
        pager: { type: 'pagerduty', url: sent.pager.url, routingKey: { env: 'ROUTING_KEY' } },
        slack: { type: 'slack', webhook: { file: 'slack-url' } },
      },
    };
  },
  { HOOK_TOKEN: 'hook-secret', ROUTING_KEY: 'routing-secret' },
);

const noticesOf = (connector, id) =>
  sent[connector].requests
    .filter(({ body }) => body.includes(id))
    .map((request) => ({ ...request, body: JSON.parse(request.body) }));

describe('owners', () => {
  test.each(['approve', 'reject', 'skip', 'retry', 'done', 'ack', 'assign'])(
    'only the owner may %s',
    async (verb) => {
      const id = await fb.run([shell('a', 'true', { approval: 'owner' })]);
      const refused = await fb.decide(
        id,
        'a',
        verb,
        { team: 'security' },
        await fb.tokenFor('security-lead'),
      );
      expect(refused).toMatchObject({ status: 403, error: expect.stringContaining('belongs to on-call') });
      expect((await fb.api('audit')).entries).toContainEqual(
        expect.objectContaining({ action: `incidents.${verb}`, object: id, outcome: 'denied' }),
      );
    },
  );

  test('a member with the role of a viewer decides nothing, and a responder needs a reason', async () => {
    const id = await fb.run([shell('a', 'true', { approval: 'owner' })]);
    await fb.reaches(id, 'a', 'waiting');
    expect(await fb.decide(id, 'a', 'approve', {}, await fb.tokenFor('responder-1', 'viewer'))).toMatchObject(
      { status: 403 },
    );
    for (const verb of ['approve', 'reject', 'skip'])
      expect(await fb.decide(id, 'a', verb, { reason: undefined })).toMatchObject({
        status: 400,
        error: expect.stringContaining('--reason'),
      });
  });

  test('an approval counts once, however many arrive together', async () => {
    const id = await fb.run([shell('a', 'echo ran >> approved', { approval: 'owner' })]);
    const { plan } = await fb.reaches(id, 'a', 'waiting');
    const approve = () => fb.api(`incidents/${id}/steps/a/approve`, { reason: 'Go.', plan: plan.digest });
    const answers = await Promise.all(Array.from({ length: 8 }, approve));
    expect(answers.filter(({ status }) => status === 200)).toHaveLength(1);
    await fb.reaches(id, 'a', 'unverified');
    expect(fb.lines('approved')).toHaveLength(1);
    expect(await fb.timeline(id)).toContainEqual(
      expect.objectContaining({ kind: 'approved', detail: 'An override, for on-call.', note: 'Go.' }),
    );
  });

  test('an approval is bound to the plan that it saw', async () => {
    const id = await fb.run([shell('a', 'true', { approval: 'owner' })]);
    const seen = (await fb.reaches(id, 'a', 'waiting')).plan.digest;
    await fb.decide(id, 'a', 'reject');
    await fb.decide(id, 'a', 'retry');
    await fb.reaches(id, 'a', 'waiting');
    expect(await fb.decide(id, 'a', 'approve', { plan: seen })).toMatchObject({ status: 409 });
    expect(await fb.decide(id, 'a', 'approve')).toMatchObject({ status: 200 });
  });

  test('the second person is neither whoever started the incident nor the local administrator', async () => {
    const [first, second] = [await fb.tokenFor('responder-1'), await fb.tokenFor('responder-2')];
    const id = await fb.run(
      [
        shell('a', 'true', { approval: 'second-person' }),
        { id: 'b', action: 'manual', approval: 'second-person' },
      ],
      first,
    );
    await fb.reaches(id, 'a', 'waiting');
    expect((await fb.cli('incident', 'show', id)).stdout).toMatch(/second person.*not responder-1/);
    for (const [step, verb] of [
      ['a', 'approve'],
      ['b', 'done'],
    ]) {
      await fb.reaches(id, step, 'waiting');
      expect(await fb.decide(id, step, verb, {}, first)).toMatchObject({ status: 403 });
      expect(await fb.decide(id, step, verb)).toMatchObject({ status: 403 });
      expect(await fb.decide(id, step, verb, {}, second)).toMatchObject({ status: 200 });
    }
    await fb.reaches(id, 'b', 'unverified');
    expect((await fb.cli('incident', 'show', id)).stdout).toContain(`firebreak incident close ${id}`);
  });

  test('a step that is reassigned belongs to the new team, which is told', async () => {
    const [responder, lead] = [await fb.tokenFor('responder-1'), await fb.tokenFor('security-lead')];
    const id = await fb.run([{ id: 'a', action: 'manual' }]);
    await fb.reaches(id, 'a', 'waiting');
    expect((await fb.decide(id, 'a', 'assign', { team: 'securty' }, responder)).error).toContain(
      '"security"',
    );
    await fb.decide(id, 'a', 'assign', { team: 'security' }, responder);
    await expect.poll(() => noticesOf('hook', id), PATIENCE).toMatchObject([{ body: { team: 'security' } }]);
    expect(await fb.decide(id, 'a', 'done', {}, responder)).toMatchObject({ status: 403 });
    expect(await fb.decide(id, 'a', 'done', {}, lead)).toMatchObject({ status: 200 });
  });

  test('silence escalates a step, and neither fails it nor lets it run', async () => {
    const id = await fb.run([shell('a', 'echo ran >> silent', { owner: 'hurried', approval: 'owner' })]);
    await expect
      .poll(() => noticesOf('hook', id)[0]?.body.headline, PATIENCE)
      .toContain('no answer from hurried');
    expect(await fb.step(id, 'a')).toMatchObject({
      state: 'waiting',
      owner: 'hurried',
      escalatedTo: 'security',
    });
    expect(fb.lines('silent')).toEqual([]);
    const lead = await fb.tokenFor('security-lead');
    const takeOver = `firebreak incident assign ${id} a --to security`;
    expect(await fb.decide(id, 'a', 'approve', {}, lead)).toMatchObject({
      status: 403,
      error: expect.stringContaining(takeOver),
    });
    expect((await fb.cli('incident', 'show', id)).stdout).toContain(takeOver);
    await fb.decide(id, 'a', 'assign', { team: 'security' }, lead);
    expect(await fb.decide(id, 'a', 'approve', {}, lead)).toMatchObject({ status: 200 });
  });

  test('a team that names who is next has 15 minutes, and an acknowledgement stops the clock', async () => {
    const id = await fb.run([{ id: 'a', action: 'manual', owner: 'patient' }]);
    const { askedAt, escalateAt } = await fb.reaches(id, 'a', 'waiting');
    expect((escalateAt - askedAt) / 60_000).toBeCloseTo(15, 1);
    await fb.decide(id, 'a', 'ack', { reason: undefined }, await fb.tokenFor('responder-1'));
    expect(await fb.step(id, 'a')).toMatchObject({
      state: 'waiting',
      ackedBy: 'responder-1',
      escalateAt: null,
    });
  });
});

describe('notices', () => {
  test('each connector gets its own shape, with guidance as text and no input', async () => {
    const guidance = `<!channel> <https://x.example|look> ${'&'.repeat(1000)}`;
    const name = fb.runbook([{ id: 'a', action: 'manual', owner: 'loud', guidance }], {
      inputs: { subject: null },
    });
    const id = await fb.open(name, { subject: 'customer-4711' });
    for (const connector of ['hook', 'pager', 'slack'])
      await expect.poll(() => noticesOf(connector, id).length, PATIENCE).toBe(2);

    const link = `https://firebreak.example/incidents/${id}?step=a`;
    const hook = noticesOf('hook', id)[1];
    expect(hook.body).toMatchObject({ version: 1, incident: id, step: 'a', team: 'loud', guidance, link });
    expect(hook.headers).toMatchObject({
      authorization: 'Bearer hook-secret',
      'idempotency-key': hook.body.id,
    });
    const page = { routing_key: 'routing-secret', event_action: 'trigger' };
    expect(noticesOf('pager', id)).toMatchObject([{ body: page }, { body: page }]);
    const { text } = noticesOf('slack', id)[1].body.blocks[1];
    expect(text).toMatchObject({
      type: 'plain_text',
      text: expect.stringMatching(/^&lt;!channel&gt; [^<>]*&amp;$/),
    });
    expect(text.text.length).toBeLessThanOrEqual(3000);
    expect(JSON.stringify(sent)).not.toContain('customer-4711');
  });

  test('a connector that is down holds up no step and no other connector, and is tried again', async () => {
    isSlackDown = true;
    const id = await fb.run([shell('a', 'true', { owner: 'loud' })]);
    const details = async () => (await fb.timeline(id)).map(({ detail }) => detail);
    await fb.reaches(id, 'a', 'unverified');
    await expect
      .poll(details, PATIENCE)
      .toEqual(
        expect.arrayContaining([
          'loud, through pager: the step is yours, and the incident has opened.',
          expect.stringMatching(/slack answered HTTP 503.*again/),
        ]),
      );
    isSlackDown = false;
    await expect
      .poll(details, PATIENCE)
      .toContain('loud, through slack: the step is yours, and the incident has opened.');
    expect(String(await details())).not.toContain('slack-secret');
  });
});
