import { expect, test } from 'vitest';
import { describeEffects } from '../../src/incidents/effects.ts';
import { stoppedClocks } from '../halts/desk.ts';
import { HOUR, projectWith } from '../store/app.ts';
import { openShop, SHOP } from './shop.ts';

const COMPLETE = { complete: true, missing: [] };
const lacking = (...parts) => ({
  complete: false,
  missing: parts.map((part) => expect.stringMatching(part)),
});

test('an agent with no trace is complete only if its replicas say that they capture', async () => {
  stoppedClocks();
  const fb = await openShop({ agents: { bot: {}, other: {} } });
  const [bot, other] = [await fb.incident(), await fb.open({ agent: 'other', subject: 'c-1' })];
  expect(await fb.review(bot)).toMatchObject(lacking(/no trace of bot/));
  await fb.started('idle');
  expect(await fb.review(bot)).toMatchObject({ ...COMPLETE, effects: [] });
  await fb.api('POST leases', { agent: 'other', replica: 'lease-only', epoch: null });
  expect(await fb.review(other)).toMatchObject(lacking(/no trace of other/));
});

test('a run under way is no gap while its replica lives, and is one with the replica and the time once it is silent', async () => {
  stoppedClocks();
  const fb = await openShop();
  const pod = await fb.started('pod-1');
  const { begun, events } = fb.run('job', [{ tool: 'lookup' }, {}], { at: Date.now() });
  await fb.add(begun[0], events[2]);
  const id = await fb.incident();
  await fb.pass(1000, pod);
  expect(await fb.review(id)).toMatchObject({ ...COMPLETE, effects: [{ hasGap: false }] });
  await fb.pass(6000);
  expect(await fb.review(id)).toMatchObject({
    ...lacking(/pod-1 went silent.* from 2026-03-01T12:00:0/, /no recorded end/),
    effects: [{ hasGap: true }],
  });
});

test('a replica that cannot deliver is named from the moment that the incident opens, and so is one with another key', async () => {
  stoppedClocks();
  const fb = await openShop();
  await fb.add(...fb.run('job', [{}]).events);
  const pod = await fb.started('lagging');
  await fb.pass(1000);
  const id = await fb.incident();
  await pod.renew({ capture: { undeliveredForMs: 500 } });
  expect(await fb.review(id)).toMatchObject(lacking(/on their way from lagging/));
  await fb.pass(1000, pod);
  expect(await fb.review(id)).toMatchObject(COMPLETE);
  await fb.started('stranger', { capture: { keyId: 'abcdef', undeliveredForMs: null, lost: 0 } });
  expect(await fb.review(id)).toMatchObject(lacking(/stranger .* key abcdef/));
});

test('fewer capturing replicas than there should be is a gap, and a replacement does not fill it', async () => {
  stoppedClocks();
  const fb = await openShop({ agents: { bot: { replicas: 2 } } });
  await fb.add(...fb.run('job', [{}]).events);
  const id = await fb.incident();
  const first = await fb.started('first');
  await fb.pass(100, first);
  await first.leave();
  await fb.pass(100);
  await fb.started('replacement');
  expect(await fb.review(id)).toMatchObject(lacking(/should have 2 replicas, and only 1/));
  await fb.started('second');
  expect(await fb.review(id)).toMatchObject(COMPLETE);
});

test('a write with no identity is said to be unchecked, and never "0 repeated"', async () => {
  const fb = await openShop();
  await fb.add(...fb.run('job', [{ args: {} }, { tool: 'mail' }]).events);
  const review = await fb.review(await fb.incident());
  expect(review).toMatchObject(lacking(/to an undeclared tool, refund have no identity/));
  expect(describeEffects(review)).toMatch(/^2 writes in the window: 2 not checked for repeats, 0 of unknown/);
});

test('one identity in two traces that name no job is not passed as two acts', async () => {
  const fb = await openShop();
  await fb.add(...fb.run(undefined, [{}]).events, ...fb.run('job', [{}]).events);
  const id = await fb.incident();
  expect(await fb.review(id)).toMatchObject(COMPLETE);
  await fb.add(...fb.run(undefined, [{}]).events);
  expect(await fb.review(id)).toMatchObject(lacking(/name no job/));
});

test('writes that were purged before the incident opened are missed, and those purged during it are listed', async () => {
  const fb = await openShop();
  const [gone, kept] = [fb.run('job-1', [{}]), fb.run('job-2', [{}])];
  await fb.add(...gone.events, ...kept.events);
  const during = await fb.incident();
  await fb.purge({ traces: [gone.id] });
  expect(await fb.review(during)).toMatchObject({ ...COMPLETE, totals: { writes: 2 } });
  const after = await fb.open({ agent: 'bot', subject: 'c-2' });
  expect(await fb.review(after)).toMatchObject({ ...lacking(/were purged/), totals: { writes: 1 } });
});

test('a window that reaches back past retention says so', async () => {
  const fb = await openShop({ retention: { internal: '2d' } });
  await fb.add(...fb.run('job', [{}]).events);
  const id = await fb.incident();
  expect(await fb.review(id)).toMatchObject(COMPLETE);
  await fb.api(`POST incidents/${id}/window`, { sinceMs: 72 * HOUR });
  expect(await fb.review(id)).toMatchObject(lacking(/may have expired/));
});

test('with no review in the runbook, close names a replica that lost events, and needs a reason', async () => {
  stoppedClocks();
  const steps = [{ id: 'halt', owner: 'on-call', action: 'halt-tools', with: { agent: 'bot' } }];
  const root = projectWith(SHOP, undefined, {
    'runbooks/stop.yaml': JSON.stringify({ name: 'stop', steps }),
  });
  const fb = await openShop({}, undefined, root);
  await fb.started('pod-1');
  await fb.pass(6000);
  const { id } = await fb.api('POST incidents', { runbook: 'stop' });
  await fb.api(`POST incidents/${id}/steps/halt/skip`, { reason: 'It is dead.' });
  expect((await fb.api(`POST incidents/${id}/close`)).error).toMatch(/pod-1 went silent.*--reason/);
  expect(await fb.api(`POST incidents/${id}/close`, { reason: 'It paid nothing.' })).toMatchObject({
    state: 'closed',
  });
});
