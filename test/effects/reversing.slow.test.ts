import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startChild } from '../../src/pods/child.ts';
import { sharedServer } from '../incidents/shared-server.ts';
import { filesHolding } from '../support/folder.ts';
import { PATIENCE } from '../support/server.ts';
import { temporalClient, temporalOf } from '../support/temporal.ts';
import { openPayments, refundAt } from './payments.ts';

let service;
let worker;
let isOver = false;

const fb = sharedServer(
  async (onEnd, root) => {
    mkdirSync(join(root, 'die'));
    service = await openPayments(onEnd);
    const refund = refundAt(service.url, { reverse: { timeout: '2s' } });
    return {
      agents: { killed: {}, stepped: {} },
      tools: { refund, once: { ...refund, reverse: undefined, records: { lag: '0s' }, once: '1d' } },
    };
  },
  {},
  ['--no-worker'],
);

function keepAWorker() {
  worker = startChild([process.execPath, join(import.meta.dirname, '../incidents/mortal-worker.mjs')], {
    cwd: fb.root,
    env: process.env,
  });
  void worker.ended.then(() => isOver || keepAWorker());
}
beforeAll(keepAWorker);
afterAll(() => {
  isOver = true;
  return worker.stop('SIGKILL');
});

/** Pays one order from several tickets, through a real guard. */
async function pay(agent, order, tickets) {
  const guard = fb.guard(agent);
  const refund = guard.tool('refund', (args) => ({ id: service.pay(args.order) }));
  for (let ticket = 0; ticket < tickets; ticket++)
    await guard.run({ input: {}, workId: `${order}-${ticket}` }, () => refund({ order, amount: 40 }));
  return guard;
}

test('a worker that is killed before, during or after a request reverses nothing twice', async () => {
  await pay('killed', 'private-order', 4);
  const id = await fb.run([{ id: 'halt', action: 'halt-tools', with: { agent: 'killed' } }]);
  expect((await fb.cli('incident', 'reconcile', id, '--json')).json()).toMatchObject({
    records: 4,
    repeated: 3,
  });
  const reverse = (...flags) =>
    fb.cli('incident', 'reverse', id, '--repeats', '--reason', 'Paid twice.', ...flags);
  expect(await reverse()).toMatchObject({ code: 2, stderr: expect.stringContaining('args.amount 120') });

  // The first never arrives, the second takes effect unanswered, and the third is answered and not recorded.
  service.intercept = async ({ method }, usual) => {
    const number = method === 'POST' ? service.cancels.length : 0;
    if (number === 1 || number === 2) await worker.stop('SIGKILL');
    if (number === 3) writeFileSync(join(fb.root, 'die/reverse.1'), '');
    return number === 1 ? undefined : usual();
  };
  const { code, json } = await reverse('--yes', '--json');
  expect([
    code,
    json()
      .reversals.map(({ state }) => state)
      .toSorted((a, b) => a.localeCompare(b)),
  ]).toEqual([3, ['proven', 'proven', 'unknown']]);
  expect([new Set(service.cancels).size, service.cancels.length]).toEqual([3, 3]);

  expect(await reverse('--yes', '--again')).toMatchObject({ code: 0 });
  expect(service.standing()).toEqual(['private-order']);
  expect(filesHolding(join(fb.root, '.firebreak'), ['private-order'])).toEqual([]);

  if (!process.env.FIREBREAK_RECORD_HISTORY) return;
  const { list, handle } = temporalClient(temporalOf(fb.root).address);
  const runs = await list("WorkflowType = 'reversal'");
  const history = historyToJSON(await handle(runs.at(-1).workflowId).fetchHistory());
  const lines = JSON.parse(history.replaceAll(/"\d+@[^"]*"/g, '"worker"')).events.map((event) =>
    JSON.stringify(event),
  );
  writeFileSync(join(import.meta.dirname, '../incidents/histories/reversal.jsonl'), `${lines.join('\n')}\n`);
});

test('the shipped runbook reconciles, waits for its owner, and leaves one payment', async () => {
  service.intercept = (_request, usual) => usual();
  await pay('stepped', 'second-order', 2);
  const id = await fb.open('repeated-writes', { agent: 'stepped' });
  const { plan } = await fb.reaches(id, 'reverse', 'waiting');
  expect(plan.summary).toContain('Reverse 1 write to refund: args.amount 40 in all.');
  expect(service.standing()).toContain('second-order');
  await fb.decide(id, 'reverse', 'approve');
  await fb.reaches(id, 'reverse', 'verified');
  expect(service.standing().filter((order) => order === 'second-order')).toHaveLength(1);
  await expect
    .poll(async () => (await fb.step(id, 'review')).proof, PATIENCE)
    .toContain('Reversed: 1 proven. 1 has no');
  await fb.api(`incidents/${id}/cancel`, { reason: 'The test is over.' });
  await fb.api('agents/stepped/resume', { holder: id });
});

test('records that lack a write of unknown outcome let its `once` claim go', async () => {
  const guard = fb.guard('stepped');
  const outcomes = [() => Promise.reject(new Error('No reply.')), () => ({ id: 'm-1' })];
  const send = guard.tool('once', () => outcomes.shift()());
  const attempt = () => send({ order: 'third-order' }).catch(({ refusal }) => refusal ?? 'threw');
  expect([await attempt(), await attempt()]).toEqual(['threw', 'repeat']);
  const id = await fb.run([{ id: 'review', action: 'review-effects', with: { agent: 'stepped' } }]);
  await fb.reaches(id, 'review', 'waiting');
  expect(await fb.api(`incidents/${id}/reconciliations`, { tool: 'once', file: 'id,order\n' })).toMatchObject(
    { noEffect: 1 },
  );
  expect(await attempt()).toEqual({ id: 'm-1' });
});
