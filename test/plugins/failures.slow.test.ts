import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sharedServer } from '../incidents/shared-server.ts';
import { PATIENCE } from '../support/server.ts';

const fb = sharedServer((_onEnd, root) => {
  writeFileSync(join(root, 'throws.mjs'), `throw new Error('sk-live-4242');`);
  writeFileSync(join(root, 'hangs.mjs'), 'await new Promise(() => {});');
  return {
    plugins: [join(import.meta.dirname, 'faulty.mjs'), './gone.mjs', './throws.mjs', './hangs.mjs'],
    tools: { refund: {} },
    connectors: {
      lost: { type: 'from-gone' },
      lever: { type: 'lever' },
      stuck: { type: 'stuck' },
      forgetful: { type: 'forgetful' },
    },
    agents: {
      bot: {},
      switched: { switches: ['lost'] },
      levered: { switches: ['lever'] },
      blocking: { switches: ['stuck'] },
      healthy: {},
      stored: { stores: ['forgetful'] },
    },
  };
});

const halt = (agent) => ({ id: 'halt', action: 'halt-tools', with: { agent } });
const faulty = (faults, timeout = '1s') => ({ id: 'a', action: 'faulty', with: faults, timeout });
const refund = (guard) => guard.tool('refund', async () => 'paid')({});

test('an action is given no store, lease store or keyring, and is applied once', async () => {
  const id = await fb.run([faulty({})]);
  const { plan } = await fb.reaches(id, 'a', 'verified');
  expect(plan.summary).toBe('args connect incident requestId root signal stepId timeoutMs');
  expect(fb.lines('applied').filter((line) => line.startsWith(id))).toEqual([`${id}.a`]);
});

test('an alert halts the agent although its runbook names a missing action, which can be skipped', async () => {
  const guard = fb.guard('bot');
  expect(await refund(guard)).toBe('paid');
  fb.runbook(
    [
      { id: 'drain', action: 'drain-queue' },
      { ...halt('bot'), needs: [] },
    ],
    { triggers: [{ alert: { alertname: 'Flood' } }] },
  );
  const alerts = [
    {
      status: 'firing',
      labels: { alertname: 'Flood' },
      startsAt: new Date().toISOString(),
      fingerprint: 'a1',
    },
  ];
  const [{ id }] = (await fb.api('/hooks/alertmanager', { version: '4', status: 'firing', alerts }))
    .incidents;
  await fb.reaches(id, 'halt', 'verified');
  await expect(refund(guard)).rejects.toMatchObject({ refusal: 'halt' });

  const { proof } = await fb.reaches(id, 'drain', 'failed');
  expect(proof).toMatch(/no action "drain-queue".*gone.mjs.*threw Error as it loaded.*had not loaded/);
  expect(proof).not.toContain('sk-live');
  await fb.decide(id, 'drain', 'skip');
  await fb.reaches(id, 'drain', 'skipped');
});

test("what a plug-in's action requires of a runbook fails its step, and holds up no halt", async () => {
  const id = await fb.run([halt('stored'), { id: 'a', action: 'picky' }]);
  await expect.poll(async () => (await fb.api(`incidents/${id}`)).halts, PATIENCE).toEqual(['stored']);
  const alone = await fb.run([{ id: 'a', action: 'picky' }]);
  expect((await fb.reaches(alone, 'a', 'failed')).proof).toContain('needs a preserve-evidence step');
});

test('an incident whose action is gone can be closed', async () => {
  const id = await fb.run([{ id: 'drain', action: 'drain-queue' }]);
  await fb.reaches(id, 'drain', 'failed');
  await fb.decide(id, 'drain', 'skip');
  expect(await fb.api(`incidents/${id}/close`, { reason: 'Done.' })).toMatchObject({ state: 'closed' });
});

test.each([
  [{ plan: 'throw' }, 'failed', 'threw RangeError in plan of the action faulty'],
  [{ plan: 'garble' }, 'failed', 'result.summary is required'],
  [{ plan: 'hang' }, 'failed', 'no answer within 1.0 s in plan'],
  [{ apply: 'fail', status: 'refuted' }, 'failed', 'The queue is locked.'],
  [{ apply: 'throw', status: 'refuted' }, 'unknown', 'threw RangeError in apply'],
  [{ apply: 'hang', status: 'refuted' }, 'unknown', 'no answer within 1.0 s in apply'],
  [{ verify: 'throw' }, 'unverified', 'threw RangeError in verify'],
  [{ verify: 'garble' }, 'unverified', 'result.status must be one of'],
  [{ apply: 'litter' }, 'verified', 'Looked.'],
])('with %j the step is %s, and no error is quoted', async (faults, state, cause) => {
  const id = await fb.run([faulty(faults)]);
  expect((await fb.reaches(id, 'a', state)).proof).toContain(cause);
  expect(JSON.stringify(await fb.api(`incidents/${id}`))).not.toContain('sk-live');
  expect(fb.lines('aborted').includes(`${id}.a`)).toBe(Object.values(faults).includes('hang'));
});

test('a switch whose plug-in is missing fails the step, and the lease is halted all the same', async () => {
  const guard = fb.guard('switched');
  expect(await refund(guard)).toBe('paid');
  const id = await fb.run([halt('switched')]);
  await expect.poll(() => refund(guard).catch(({ refusal }) => refusal), PATIENCE).toBe('halt');
  expect((await fb.reaches(id, 'halt', 'failed')).proof).toMatch(
    /The lease is halted.*"from-gone".*gone.mjs/,
  );
});

test("a halt by hand pulls a plug-in's switch", async () => {
  await fb.api('agents/levered/halt', { reason: 'A test.' });
  await expect.poll(() => fb.lines('held'), PATIENCE).toContainEqual(expect.stringMatching(/^levered\//));
});

test("a switch that blocks its thread holds up neither another agent's lease nor its halt", async () => {
  const blocked = fb.api('agents/blocking/halt', {});
  await expect.poll(() => fb.lines('stuck'), PATIENCE).toEqual(['held']);
  const guard = fb.guard('healthy');
  expect(await refund(guard)).toBe('paid');
  await fb.api('agents/healthy/halt', {});
  await expect.poll(() => refund(guard).catch(({ refusal }) => refusal), PATIENCE).toBe('halt');
  fb.touch('unstuck');
  await blocked;
});

test('a retry begins no second apply beside one that has outlived its timeout', async () => {
  const id = await fb.run([faulty({ apply: 'outlast', status: 'refuted' })]);
  await fb.reaches(id, 'a', 'unknown');
  await fb.decide(id, 'a', 'retry');
  await expect
    .poll(async () => (await fb.api(`incidents/${id}`)).steps[0].proof, PATIENCE)
    .toContain('still running');
  expect(fb.lines('applied').filter((line) => line.startsWith(id))).toHaveLength(1);
});

test('a store that gives no count is never read as empty', async () => {
  const { code, stdout } = await fb.cli('purge', '--subject', 'c-1', '--agent', 'stored', '--yes');
  expect(stdout).toContain('wrong result in count of the connector forgetful');
  expect(code).not.toBe(0);
});
