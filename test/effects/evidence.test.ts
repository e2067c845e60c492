import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { readIncident } from '../../src/incidents/incident.ts';
import { takeEvidence } from '../../src/incidents/take-evidence.ts';
import { sha256 } from '../../src/digest.ts';
import { prove } from '../../src/proof.ts';
import { call, HOUR } from '../store/app.ts';
import { openShop } from './shop.ts';

const READ = { tool: 'lookup' };

async function openCase(config = {}) {
  const fb = await openShop(config);
  const id = await fb.incident();
  const context = async () => ({
    ...fb.services,
    incident: await readIncident(fb.store, id),
    args: { agent: 'bot' },
  });
  return {
    ...fb,
    id,
    context,
    take: async (most?) => takeEvidence(fb.services, await readIncident(fb.store, id), 'bot', most),
    proof: async () =>
      prove(await fb.services.plugins.action('preserve-evidence').verify(await context(), null)),
    async held() {
      const [{ bundle, hash }] = (await fb.api(`GET incidents/${id}/evidence`)).evidence;
      expect(sha256(bundle)).toBe(hash);
      return new Set(JSON.parse(bundle).traces.map(([event]) => event.trace_id));
    },
  };
}

/** Does `work` again and again until `end` settles, and leaves none of it under way. */
async function repeatUntil(end: Promise<unknown>, work: () => Promise<unknown>) {
  const ended = end.then(() => true);
  while (!(await Promise.race([ended, sleep(20, false)]))) await work();
}

test('a take that is cut short keeps writes first and says so, and the next one completes it', async () => {
  const fb = await openCase();
  const runs = [[READ], [READ], [{}], [READ], [{}]].map((calls, job) => fb.run(`job-${job}`, calls));
  await fb.add(...runs.flatMap(({ events }) => events));
  await fb.take(4);
  expect(await fb.held()).toEqual(new Set([runs[2].id, runs[4].id]));
  expect(await fb.proof()).toMatchObject({
    status: 'partial',
    detail: expect.stringContaining('left out 3 traces'),
  });
  await fb.take();
  expect((await fb.held()).size).toBe(5);
  expect(await fb.proof()).toMatchObject({ status: 'holds' });
});

test('a take waits for a live replica to deliver', async () => {
  const fb = await openCase();
  const pod = await fb.started('pod');
  const { id, events } = fb.run('job', [{}]);
  const taking = fb.take();
  await pod.renew({ capture: { undeliveredForMs: 60_000 } });
  await fb.add(...events);
  await repeatUntil(taking, () => pod.renew());
  expect(await fb.held()).toEqual(new Set([id]));
  expect(await fb.proof()).toMatchObject({ status: 'holds' });
});

test('a replica that never delivers holds the take up for a bounded time, and is named', async () => {
  const fb = await openCase({ agents: { bot: { leaseFor: '1s' } } });
  const pod = await fb.started('stuck');
  await repeatUntil(fb.take(), () => pod.renew({ capture: { undeliveredForMs: 60_000 } }));
  expect(await fb.proof()).toMatchObject({
    status: 'partial',
    uncovered: [expect.stringContaining('stuck')],
  });
});

test('a trace that arrives late is missed, and still is once a purge has taken it', async () => {
  const fb = await openCase();
  await fb.take();
  expect((await fb.proof()).uncovered).toEqual([expect.stringContaining('no trace of bot')]);
  await fb.add(...fb.run('first', [READ]).events);
  await fb.take();
  const late = fb.run('job', [{}]);
  await fb.add(...late.events);
  expect((await fb.proof()).uncovered).toEqual([expect.stringContaining('`retry` adds them')]);
  await fb.purge({ traces: [late.id] });
  await fb.take();
  expect((await fb.proof()).uncovered).toEqual([
    expect.stringContaining('purged before the bundle had them'),
  ]);
});

test('a wider window outdates the step, and its take adds to the bundle without losing a purged trace', async () => {
  const fb = await openCase();
  const [old, purged, growing] = [
    fb.run('a', [{}], { at: Date.now() - 48 * HOUR }),
    fb.run('b', [{}]),
    fb.run('c', [{}]),
  ];
  await fb.add(...old.events, ...purged.events, ...growing.begun);
  const { target } = await fb.services.plugins.action('preserve-evidence').plan(await fb.context());
  await fb.take();
  expect(await fb.services.plugins.action('preserve-evidence').isOutdated(await fb.context(), target)).toBe(
    false,
  );

  await fb.purge({ traces: [purged.id] });
  await fb.add(...growing.events);
  await fb.api(`POST incidents/${fb.id}/window`, { sinceMs: 72 * HOUR });
  for (const planned of [target, null])
    expect(
      await fb.services.plugins.action('preserve-evidence').isOutdated(await fb.context(), planned),
    ).toBe(true);
  await fb.take();
  expect(await fb.held()).toEqual(new Set([old.id, purged.id, growing.id]));
  expect((await fb.api(`GET incidents/${fb.id}/evidence/${growing.id}`)).events).toMatchObject([
    { code: 'ok' },
    { code: 'ok' },
  ]);
  expect(await fb.proof()).toMatchObject({ status: 'holds' });
});

test('an altered bundle is refuted, is not read from, and is not hashed anew', async () => {
  const fb = await openCase();
  const { id, events } = fb.run('job', [{}]);
  await fb.add(...events);
  await fb.take();
  const bundle = JSON.stringify(events.slice(0, 1));
  await fb.store.updateTable('evidence').set({ bundle }).where('trace_id', '=', id).execute();
  expect(await fb.proof()).toMatchObject({ status: 'refuted' });
  expect((await fb.api(`GET incidents/${fb.id}/evidence/${id}`)).error).toContain('no longer matches');
  await expect(fb.take()).rejects.toThrow('no longer matches');
});

test("a purged trace makes a case from the bundle, with the bundle's rights and audit, and brings no pseudonym back", async () => {
  const fb = await openCase();
  const { id, events } = fb.run('job', [{}]);
  await fb.add(...events);
  await fb.take();
  await fb.purge({ subject: 'c-1' });
  const add = (token?) => fb.api(`POST incidents/${fb.id}/cases`, { traces: [id] }, token);
  const reviewer = await fb.tokenFor('reviewer');
  expect(await fb.api('POST cases', { traces: [id] })).toMatchObject({ status: 404 });
  expect(await add(reviewer)).toMatchObject({ status: 403 });
  expect(await fb.api(`GET incidents/${fb.id}/evidence/${id}`, undefined, reviewer)).toMatchObject({
    status: 403,
  });

  expect(await add()).toMatchObject({ status: 201, cases: [{ isNew: true, state: 'candidate' }] });
  expect(await add()).toMatchObject({ cases: [{ isNew: false }] });
  const filed = [
    await fb.store.selectFrom('cases').selectAll().execute(),
    await fb.store.selectFrom('case_links').selectAll().execute(),
  ];
  for (const mark of [id, fb.keyring.pseudonym('c-1')]) expect(JSON.stringify(filed)).not.toContain(mark);
  const { entries } = await fb.api('GET audit');
  expect(entries.filter(({ action, object }) => action === 'evidence.read' && object === fb.id)).toHaveLength(
    2,
  );
});

test('a purged subject that the policy stored as it is does not come back in a case', async () => {
  const fb = await openCase({
    tools: { lookup: { effect: 'read', args: { customer: { pattern: 'cust-\\d{4}' } } } },
  });
  const lookup = call('cust-4711');
  await fb.add(lookup);
  await fb.take();
  await fb.purge({ subject: 'cust-4711' });
  expect(JSON.stringify(await fb.api(`GET incidents/${fb.id}/evidence`))).toContain('cust-4711');
  expect(await fb.api(`POST incidents/${fb.id}/cases`, { traces: [lookup.trace_id] })).toMatchObject({
    status: 201,
  });
  expect(JSON.stringify(await fb.store.selectFrom('cases').selectAll().execute())).not.toContain('cust-4711');
});
