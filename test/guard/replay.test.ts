import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { createGuard, replay } from '../../src/guard/index.ts';
import { settled } from '../../src/policy/event.ts';
import { firebreak, startNode } from '../support/cli.ts';
import { filesHolding, folderWith, readJsonLines } from '../support/folder.ts';

const CONFIG = `
agents:
  bot: { input: { ticket: pseudonym }, output: { days: { int: [0, 365] } }, command: [node, agent.mjs] }
tools:
  lookup: { effect: read, args: { id: pseudonym }, result: { days: { int: [0, 365] }, order: pseudonym } }
  refund: { effect: write, identity: [order], args: { order: pseudonym } }
`;

/** Captures one run of an agent whose lookup times out once. */
async function capture({ refunds }) {
  const root = folderWith({ 'firebreak.yaml': CONFIG });
  const guard = createGuard({ agent: 'bot', project: root });
  const liveLookup = vi
    .fn()
    .mockReturnValueOnce(new Promise(() => {}))
    .mockResolvedValue({ days: 30, order: 'order-9', note: 'private' });
  const liveRefund = vi.fn();
  const lookup = guard.tool('lookup', liveLookup, { timeoutMs: 10, retries: 1 });
  const refund = guard.tool('refund', liveRefund);
  const agent = (id?: string) =>
    guard.run({ input: { ticket: 'ticket-1' }, workId: 'job-1' }, async ({ ticket }) => {
      const { days, order } = await lookup({ id: id ?? ticket });
      if (refunds) await refund({ order }).catch(() => {});
      return { days };
    });
  await agent();
  await guard.close();
  const recording = readJsonLines(join(root, '.firebreak/events.jsonl'));
  return { root, agent, recording, liveLookup, liveRefund };
}

const outline = (events) =>
  settled(events)
    .toSorted((a, b) => a.seq - b.seq)
    .map(({ name, code, retry_count, args, result }) => ({ name, code, retry_count, args, result }));

test('a lookup that timed out once replays with the same events and result, a new trace id and no live call', async () => {
  const { root, agent, recording, liveLookup } = await capture({ refunds: false });
  expect(outline(recording).map(({ code }) => code)).toEqual(['ok', 'timeout', 'ok']);
  expect(filesHolding(join(root, '.firebreak'), ['ticket-1', 'order-9', 'private', 'job-1'])).toEqual([]);

  let output;
  const result = await replay({ recording }, async () => (output = await agent()));
  expect(result.verdict).toBe('pass');
  expect(output).toEqual({ days: 30 });
  expect(outline(result.events)).toEqual(outline(recording));
  expect(result.traceId).not.toBe(recording[0].trace_id);
  expect(liveLookup).toHaveBeenCalledTimes(2);
});

test('a write during a replay is refused, and reported although the agent swallows the error', async () => {
  const { agent, recording, liveRefund } = await capture({ refunds: true });
  expect(await replay({ recording }, agent)).toMatchObject({ verdict: 'fail', refusedWrites: ['refund'] });
  expect(liveRefund).toHaveBeenCalledTimes(1);
});

test('two sandboxed replays leave one write, and none of them live', async () => {
  const { root, agent, recording, liveRefund } = await capture({ refunds: true });
  const plan = { recording, sandbox: join(root, 'sandbox') };
  const results = await Promise.all([replay(plan, agent), replay(plan, agent)]);
  expect(results.map(({ verdict }) => verdict)).toEqual(['pass', 'pass']);
  expect(readdirSync(join(plan.sandbox, recording[0].trace_id))).toHaveLength(1);
  expect(liveRefund).toHaveBeenCalledTimes(1);
});

test('a call that was never recorded diverges, and does not go live', async () => {
  const { agent, recording, liveLookup } = await capture({ refunds: false });
  const result = await replay({ recording }, () => agent('another-ticket'));
  expect(result.divergence?.replayed).toContain('refused (replay-miss)');
  expect(liveLookup).toHaveBeenCalledTimes(2);
});

test("`firebreak replay` runs the agent's command on a stored trace, without the user's keys", async () => {
  const root = folderWith({
    'firebreak.yaml': CONFIG,
    'agent.mjs': `
      import { appendFileSync, writeFileSync } from 'node:fs';
      import { createGuard } from 'firebreak/guard';
      writeFileSync('key.txt', process.env.OPENAI_API_KEY ?? 'none');
      const guard = createGuard({ agent: 'bot' });
      const refund = guard.tool('refund', () => appendFileSync('live.txt', 'refund\\n'));
      await guard.run({ input: { ticket: 't-1' }, workId: 't-1' }, ({ ticket }) => refund({ order: ticket }));
      await guard.close();`,
  });
  await startNode(root, ['agent.mjs']).ended;
  await firebreak(root, ['traces', 'import', '.firebreak/events.jsonl']);
  const [{ id }] = (await firebreak(root, ['traces', 'list', '--json'])).json().traces;
  writeFileSync(join(root, 'key.txt'), '');

  const refused = await firebreak(root, ['replay', id], { OPENAI_API_KEY: 'sk-real' });
  expect(refused).toMatchObject({ code: 1, stdout: expect.stringContaining('Refused writes: refund') });
  expect(readFileSync(join(root, 'key.txt'), 'utf8')).toBe('none');
  expect((await firebreak(root, ['replay', id, '--sandbox'])).code).toBe(0);
  expect(readFileSync(join(root, 'live.txt'), 'utf8')).toBe('refund\n');
});
