// What Temporal itself shows and holds of an incident.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { loadProject } from '../../src/config/project.ts';
import { createGuard } from '../../src/guard/index.ts';
import { startChild } from '../../src/pods/child.ts';
import { freeAddress } from '../../src/pods/listen.ts';
import { findTemporal } from '../../src/server/temporal/binary.ts';
import { folderWith } from '../support/folder.ts';
import { PATIENCE, serve, startWorker } from '../support/server.ts';
import { temporalClient, temporalOf } from '../support/temporal.ts';
import { linesOf, shell } from './shared-server.ts';

const KEYWORD = 2;
const HALT = { id: 'halt', action: 'halt-tools', with: { agent: 'bot' } };

function projectOf(steps, config = {}) {
  return folderWith({
    'firebreak.yaml': stringify({ agents: { bot: {} }, ...config }),
    'runbooks/mine.yaml': stringify({
      name: 'mine',
      steps: steps.map((step) => ({ owner: 'on-call', ...step })),
    }),
  });
}

function startGuard(root, server) {
  const guard = createGuard({ agent: 'bot', project: root, server, onWarning() {} });
  onTestFinished(() => guard.close());
}

/** A Temporal of the user's own, with these dynamic settings. It ends at its start if another test takes one of its ports. */
async function cluster(root, settings: string[] = [], triesLeft = 2) {
  const address = await freeAddress('127.0.0.1', 0);
  const binary = await findTemporal(loadProject(root), () => {});
  const flags = settings.map((setting) => `--dynamic-config-value=${setting}`);
  const child = startChild([
    binary,
    'server',
    'start-dev',
    '--headless',
    '--ip=127.0.0.1',
    `--port=${address.split(':')[1]}`,
    '--log-level=never',
    ...flags,
  ]);
  onTestFinished(() => child.stop('SIGKILL').then(() => {}));
  const temporal = temporalClient(address);
  const hasEnded = () => child.process.exitCode !== null;
  await expect.poll(() => (hasEnded() && triesLeft > 0 ? [] : temporal.list('')), PATIENCE).toEqual([]);
  if (hasEnded()) return cluster(root, settings, triesLeft - 1);
  return { ...temporal, env: { TEMPORAL_ADDRESS: address } };
}

test('Temporal shows the runbook and the state of each step, and an idle incident adds nothing to it', async () => {
  const root = projectOf([
    HALT,
    shell('done', 'true', { verify: 'true' }),
    shell('asks', 'true', { needs: [], approval: 'owner' }),
    shell('later', 'true'),
    shell('unproven', 'true', { needs: [], verify: 'echo >> looks; false' }),
  ]);
  const fb = await serve(root, ['--no-worker']);
  startGuard(root, fb);
  const id = await fb.open('mine');
  await fb.reaches(id, 'halt', 'verified');
  expect(await fb.step(id, 'done')).toMatchObject({ state: 'pending' });

  const worker = await startWorker(root);
  const { client, handle, list } = temporalClient(temporalOf(root).address);
  const shown = async () =>
    (await list(`FirebreakIncident = '${id}' AND FirebreakRunbook = 'mine'`))
      .map(({ workflowId, status, typedSearchAttributes: all }) => {
        const state = all.get({ name: 'FirebreakState', type: 'KEYWORD' });
        return `${workflowId} ${status.name} ${state}`;
      })
      .toSorted();
  await expect
    .poll(shown, PATIENCE)
    .toEqual([
      `${id}/mine RUNNING open`,
      `${id}/mine/asks RUNNING waiting`,
      `${id}/mine/done COMPLETED verified`,
      `${id}/mine/halt RUNNING verified`,
      `${id}/mine/unproven RUNNING failed`,
    ]);
  expect(await list("FirebreakStep = 'asks' AND FirebreakState = 'waiting'")).toHaveLength(1);
  expect(await (await handle(`${id}/mine/asks`).describe()).staticSummary()).toBe('asks: command');

  const metrics = async () => (await fetch(/http\S+/.exec(worker.output.stdout)[0])).text();
  await expect.poll(metrics, PATIENCE).toMatch(/^firebreak_steps_total\{.*state="verified".*\} 1$/m);
  async function cost() {
    const described = await Promise.all(
      ['', '/asks', '/halt', '/unproven'].map((step) => handle(`${id}/mine${step}`).describe()),
    );
    const counts = (await metrics()).matchAll(
      /^temporal_request_total\{.*"RecordActivityTaskHeartbeat".*\} (\d+)/gm,
    );
    const heartbeats = [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
    return { events: described.map(({ historyLength }) => historyLength), heartbeats, at: performance.now() };
  }
  const looks = () => linesOf(join(root, 'looks')).length;
  await expect.poll(looks, PATIENCE).toBeGreaterThan(2);
  const [before, provenAt] = [await cost(), (await fb.step(id, 'halt')).proofAt];
  await expect.poll(looks, PATIENCE).toBeGreaterThan(looks() + 2);
  const after = await cost();
  expect((await fb.step(id, 'halt')).proofAt).toBeGreaterThan(provenAt);
  expect(after.events).toEqual(before.events);
  expect(after.heartbeats - before.heartbeats).toBeLessThanOrEqual(
    Math.ceil((after.at - before.at) / 10_000),
  );

  const { spec, info } = await client.schedule.getHandle('firebreak-retention').describe();
  expect([spec.intervals[0].every, info.numActionsTaken > 0]).toEqual([3_600_000, true]);

  // A step's workflow that somebody ends in Temporal is started again, and so is the incident's.
  await handle(`${id}/mine/asks`).terminate();
  await fb.decide(id, 'asks', 'approve');
  await fb.reaches(id, 'later', 'unverified');
  await handle(`${id}/mine`).terminate();
  await fb.decide(id, 'unproven', 'retry');
  await fb.reaches(id, 'unproven', 'failed');

  await fb.api(`incidents/${id}/cancel`, { reason: 'Enough.' });
  await expect
    .poll(() => list(`FirebreakIncident = '${id}' AND ExecutionStatus = 'Running'`), PATIENCE)
    .toEqual([]);
});

test('an incident and its steps continue as new, and lose no wait, timer or halt', async () => {
  const root = projectOf(
    [
      HALT,
      shell('once', 'echo >> once'),
      shell('asks', 'echo >> asks', { approval: 'owner', owner: 'slow' }),
    ],
    { teams: { 'on-call': {}, slow: { ackWithin: '300ms' } } },
  );
  const { env, list } = await cluster(root, ['limit.historyCount.suggestContinueAsNew=60']);
  const fb = await serve(root, [], env);
  startGuard(root, fb);
  const id = await fb.open('mine');

  const renewals = async (name) =>
    (await list(`WorkflowId = '${id}/${name}' AND ExecutionStatus = 'ContinuedAsNew'`)).length;
  await expect.poll(() => renewals('mine'), PATIENCE).toBeGreaterThan(1);
  await expect.poll(() => renewals('mine/asks'), PATIENCE).toBeGreaterThan(0);
  const escalations = async () =>
    (await fb.api(`incidents/${id}`)).timeline.filter(({ kind }) => kind === 'escalated').length;
  await expect.poll(escalations, PATIENCE).toBeGreaterThan(await escalations());

  await fb.decide(id, 'asks', 'approve');
  await fb.reaches(id, 'asks', 'unverified');
  const { proofAt } = await fb.reaches(id, 'halt', 'verified');
  await expect.poll(async () => (await fb.step(id, 'halt')).proofAt, PATIENCE).toBeGreaterThan(proofAt);
  expect(await list("FirebreakState = 'open' AND ExecutionStatus = 'Running'")).toHaveLength(1);
  expect(['once', 'asks'].map((file) => linesOf(join(root, file)).length)).toEqual([1, 1]);
});

test('an incident runs in a namespace that takes no search attributes', async () => {
  const root = projectOf([shell('first', 'true'), shell('second', 'true', { verify: 'test -e proof' })]);
  const { env, list, client } = await cluster(root);
  // A store of visibility has room for only so many.
  const fill = (name) =>
    client.connection.operatorService.addSearchAttributes({
      namespace: 'default',
      // oxlint-disable-next-line typescript/no-unsafe-enum-assignment -- the enum is in no package that Firebreak depends on
      searchAttributes: { [name]: KEYWORD },
    });
  for (let n = 0; await fill(`Theirs${n}`).catch(() => false);) n++;
  writeFileSync(join(root, 'proof'), '');

  const fb = await serve(root, [], env);
  await fb.reaches(await fb.open('mine'), 'second', 'verified');
  await expect(list("FirebreakState = 'open'")).rejects.toThrow(/list workflows/);
  expect(await (await fetch(`${fb.url}/metrics`)).text()).toContain('firebreak_steps_total');
});
