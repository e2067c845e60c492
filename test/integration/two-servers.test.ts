import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { createGuard } from '../../src/guard/index.ts';
import { linesOf, shell, untilExists } from '../incidents/shared-server.ts';
import { call, projectWith } from '../store/app.ts';
import { firebreak } from '../support/cli.ts';
import { folderWith } from '../support/folder.ts';
import { PATIENCE, serve, startWorker } from '../support/server.ts';
import { startPostgres } from './servers/postgres.ts';
import { startTemporal } from './servers/temporal.ts';

// Four processes start at once, which takes minutes on a busy machine.
PATIENCE.timeout = 240_000;
vi.setConfig({ testTimeout: 600_000 });

let postgres, temporal;
beforeAll(async () => void ([postgres, temporal] = await Promise.all([startPostgres(), startTemporal()])));
afterAll(() => Promise.all([postgres?.stop(), temporal?.stop()]));

/** Two machines' worth: each has a folder, a server and a worker, and the first reaches Temporal over TLS. */
async function twoMachines() {
  const [database, world] = [await postgres.newDatabase(), folderWith()];
  const [log, go] = [join(world, 'log'), join(world, 'go')];
  const steps = [
    { id: 'halt', action: 'halt-tools', with: { agent: 'bot' } },
    shell('slow', `echo "slow $PWD" >> ${log}; ${untilExists(go)}; echo drained >> ${log}`, {
      verify: `grep -q drained ${log}`,
      timeout: '5m',
    }),
    { ...shell('last', `echo last >> ${log}`, { verify: `grep -q last ${log}` }), approval: 'owner' },
  ].map((step) => ({ owner: 'on-call', ...step }));
  const machines = await Promise.all(
    [temporal.secured, temporal.plain].map(async (env) => {
      const runbook = stringify({ name: 'drain', steps });
      const root = projectWith({}, database, { 'runbooks/drain.yaml': runbook });
      const [server, worker] = await Promise.all([serve(root, ['--no-worker'], env), startWorker(root, env)]);
      return { ...server, root, worker };
    }),
  );
  onTestFinished(() => writeFileSync(go, ''));
  return { machines, lines: () => linesOf(log), letGo: () => writeFileSync(go, '') };
}

function guardOn({ root, url, token }) {
  const guard = createGuard({ agent: 'bot', project: root, server: { url, token }, onWarning() {} });
  onTestFinished(() => guard.close());
  const refund = guard.tool('refund', () => 'sent');
  return () => guard.run({ input: {}, workId: 'job' }, () => refund({})).catch((error) => error.message);
}

test('a halt through one server reaches the guards of the other, and outlives the first', async () => {
  const {
    machines: [a, b],
  } = await twoMachines();
  const refunds = [guardOn(a), guardOn(b)];
  for (const refund of refunds) await expect.poll(refund, PATIENCE).toBe('sent');
  const halt = await firebreak(a.root, ['halt', 'bot']);
  expect(halt).toMatchObject({ code: 0 });
  expect(await refunds[1]()).toMatch(/halted/);

  a.child.kill('SIGKILL');
  await a.ended;
  expect(await refunds[1]()).toMatch(/halted/);
  expect(await b.api('agents/bot/resume', {})).toMatchObject({ status: 200, halts: [] });
  await expect.poll(refunds[1], PATIENCE).toBe('sent');
  expect(existsSync(join(a.root, '.firebreak/temporal.db'))).toBe(false);
});

test('killing the machine that runs a step loses no event, step or audit entry', async () => {
  const { machines, lines, letGo } = await twoMachines();
  const id = await machines[0].open('drain');
  await expect.poll(lines, PATIENCE).toHaveLength(1);
  const [victim, survivor] = lines()[0].endsWith(machines[0].root) ? machines : machines.toReversed();

  const acknowledged = [];
  const sending = Array.from({ length: 60 }, async () => {
    const event = call('c-1');
    await victim.api('events', { agent: 'bot', events: [event] });
    if (acknowledged.push(event.trace_id) === 10)
      for (const { child } of [victim, victim.worker]) child.kill('SIGKILL');
  });
  await Promise.allSettled([...sending, victim.ended]);
  letGo();
  await survivor.reaches(id, 'last', 'waiting');
  await survivor.decide(id, 'last', 'approve');
  await survivor.reaches(id, 'last', 'verified');

  expect(lines()).toEqual([`slow ${victim.root}`, 'drained', 'last']);
  const { traces } = await survivor.api('traces?purpose=audit&limit=100');
  expect(traces.map((trace) => trace.id)).toEqual(expect.arrayContaining(acknowledged));
  expect((await survivor.api('audit/verification')).problems).toEqual([]);
  expect([...temporal.securedCalls]).toEqual(
    expect.arrayContaining(['SignalWithStartWorkflowExecution', 'PollActivityTaskQueue']),
  );
});

test('a worker with the wrong API key does not start, and does not show the key', async () => {
  const env = { ...temporal.secured, TEMPORAL_API_KEY: 'a-wrong-key' };
  const { code, stderr } = await firebreak(projectWith({}, await postgres.newDatabase()), ['worker'], env);
  expect([code, stderr]).toEqual([3, expect.stringContaining(env.TEMPORAL_ADDRESS)]);
  expect(stderr).not.toContain('a-wrong-key');
});
