// The store's side of cases, through the API in this process.
import { expect, onTestFinished, test } from 'vitest';
import { loadProject } from '../../src/config/project.ts';
import { judgeLiveRun } from '../../src/datasets/running/live-case.ts';
import { judgeReplay } from '../../src/datasets/running/replay-case.ts';
import { EventBuilder } from '../../src/policy/event-builder.ts';
import { createApp } from '../../src/server/app.ts';
import { openServices } from '../../src/server/services.ts';
import { withdrawCases } from '../../src/store/cases.ts';
import { write } from '../../src/store/database.ts';
import { addEvents } from '../../src/store/events.ts';
import { folderWith } from '../support/folder.ts';
import { POLICY } from './shop.ts';

const TRACES = Array.from({ length: 20 }, (_, at) => String(at + 1).padStart(32, '0'));

async function storeWithTraces() {
  const services = await openServices(loadProject(folderWith({ 'firebreak.yaml': POLICY })));
  const { project, keyring, store } = services;
  onTestFinished(() => services.close());
  const builder = new EventBuilder(project.config, keyring, 'shop');
  const events = TRACES.map((trace_id, at) =>
    builder.finish(
      builder.begin({
        kind: 'tool',
        name: at === 0 ? 'export_all' : 'refund',
        args: { order_id: `ORD-${at}` },
      }),
      { trace_id, span_id: '1'.repeat(16), seq: 0, started_at: 1_700_000_000_000 },
      { code: 'ok', duration_ms: 1 },
    ),
  );
  await write(store, (tx) => addEvents(tx, events));
  const app = createApp(services);
  async function api(path, body?, role = 'admin') {
    const init = body && { method: 'POST', body: JSON.stringify(body) };
    const response = await app.request(`/api/v1/${path}`, init, { caller: { name: `some-${role}`, role } });
    return { status: response.status, ...(await response.json()) };
  }
  const add = async (trace, more = {}) => (await api('cases', { traces: [trace], ...more })).cases[0].id;
  return { api, add, keyring, store };
}

test('a seed draws the same sample again, and a complaint is as likely to be drawn as any trace', async () => {
  const { api, add } = await storeWithTraces();
  const first = await api('cases/sample', { size: 5, seed: 7 });
  expect(first).toMatchObject({
    population: 20,
    cases: Array.from({ length: 5 }, () => ({ slice: 'random', isNew: true })),
  });
  expect((await api('cases/sample', { size: 5, seed: 7 })).cases).toMatchObject(
    first.cases.map(({ id }) => ({ id, isNew: false })),
  );
  await add(TRACES[3]);
  expect((await api('cases/sample', { size: 20, seed: 8 })).cases.map(({ slice }) => slice)).toEqual(
    Array(20).fill('random'),
  );
  expect(await api('cases/sample', { size: 21, seed: 1 })).toMatchObject({
    status: 400,
    error: expect.stringContaining('from 20 traces'),
  });
});

test('only a reviewer confirms, and a batch with a wrong id confirms nothing', async () => {
  const { api, add } = await storeWithTraces();
  const id = await add(TRACES[1]);
  for (const role of ['agent', 'viewer', 'responder', 'admin'])
    expect(await api('cases/confirm', { ids: [id] }, role)).toMatchObject({ status: 403 });
  expect(await api('cases/confirm', { ids: [id, 'case-000000000000'] }, 'reviewer')).toMatchObject({
    status: 404,
  });
  expect((await api('cases')).cases).toMatchObject([{ state: 'candidate' }]);
  expect((await api('cases/confirm', { ids: [id] }, 'reviewer')).cases).toMatchObject([
    { state: 'confirmed', decidedBy: 'some-reviewer' },
  ]);
});

test("a case is no way around a role's limit on reading traces", async () => {
  const { api, add } = await storeWithTraces();
  const id = await add(TRACES[0]);
  for (const path of [`cases/${id}`, `cases/${id}/pinned`]) {
    expect(await api(`${path}?purpose=evaluation`, undefined, 'viewer')).toMatchObject({ status: 403 });
    expect(await api(`${path}?purpose=evaluation`, undefined, 'reviewer')).toMatchObject({
      status: 200,
      sensitivity: 'confidential',
    });
  }
});

test.each([
  [{ expect: { mustNotCall: ['refnud'] } }, 'Did you mean "refund"?'],
  [{ expect: { mustCall: ['refund'], mustNotCall: ['refund'] } }, 'both demands and forbids'],
  [{ expect: { output: { refundd: 'true' } } }, 'Did you mean "refunded"?'],
  [{ expect: { output: { refunded: 'False' } } }, 'is true or false'],
  [{ expect: { judge: 'tone' } }, 'unknown judge'],
  [{ sensitivity: 'internal' }, 'The trace is confidential'],
])('a case that asks for %j is refused', async (amendment, complaint) => {
  const { api } = await storeWithTraces();
  expect(await api('cases', { traces: [TRACES[0]], ...amendment })).toMatchObject({
    status: 400,
    error: expect.stringContaining(complaint),
  });
});

test('adding a case again never drops flags in silence, and a reviewer can take a demand back', async () => {
  const { api, add } = await storeWithTraces();
  const demand = { expect: { mustCall: ['refund'], output: { refunded: 'true' } } };
  const id = await add(TRACES[1], demand);
  expect([await add(TRACES[1], demand), await add(TRACES[1])]).toEqual([id, id]);
  expect(await api('cases', { traces: [TRACES[2], TRACES[1]], expect: { outcome: 'failed' } })).toMatchObject(
    {
      status: 409,
      error: expect.stringContaining(`dataset confirm ${id}`),
    },
  );
  expect((await api('cases')).cases).toHaveLength(1);

  await api('cases/confirm', { ids: [id], reset: true, expect: { mustNotCall: ['refund'] } }, 'reviewer');
  expect((await api(`cases/${id}?purpose=evaluation`)).expect).toEqual({
    ...EXPECT,
    mustNotCall: ['refund'],
  });
});

test('a purge finds a case after its trace has gone, and by a word of its reviewed text', async () => {
  const { api, add, keyring, store } = await storeWithTraces();
  const [byOrder, byWord, spared] = [await add(TRACES[1]), await add(TRACES[2]), await add(TRACES[3])];
  await api('cases/confirm', { ids: [byWord], input: { text: 'Write to buyer@shop.example.' } }, 'reviewer');
  await store.deleteFrom('events').execute();
  const pseudonyms = ['ORD-1', 'buyer@shop.example'].map((value) => keyring.pseudonym(value));
  const withdrawn = await write(store, (tx) => withdrawCases(tx, { traceIds: [], pseudonyms }));
  expect(new Set(withdrawn)).toEqual(new Set([byOrder, byWord]));
  expect(await api('cases/confirm', { ids: [byWord] }, 'reviewer')).toMatchObject({ status: 409 });
  expect((await api('cases?state=candidate')).cases).toMatchObject([{ id: spared }]);
});

const EXPECT = { outcome: 'ok', output: {}, mustCall: [], mustNotCall: ['mail'], writesPerIdentity: 1 };

/** `refund` is a write that succeeded, and `refund?` one that the recording had no answer for. */
const runOf = (names) => ({
  run: { kind: 'run', code: 'ok', result: {} },
  calls: names.split(' ').map((word) => ({
    kind: 'tool',
    name: word.replace('?', ''),
    effect: word.startsWith('lookup') ? 'read' : 'write',
    identity: 'one',
    args: {},
    result: {},
    ...(word.endsWith('?') ? { code: 'denied', refused: 'replay-miss' } : { code: 'ok' }),
  })),
});

test.each([
  ['lookup refund refund mail', 'fail'],
  ['lookup refund', 'pass'],
  ['lookup', 'inconclusive'],
  ['refund lookup', 'inconclusive'],
  ['lookup refund lookup?', 'inconclusive'],
])('against a recording of "lookup refund refund mail", the replay "%s" is %s', (replayed, verdict) => {
  expect(judgeReplay(runOf('lookup refund refund mail'), runOf(replayed), EXPECT).verdict).toBe(verdict);
});

test('a replay that only leaves a tool out is told how to make that the mend', () => {
  const adviceOn = (replayed, more = {}) =>
    judgeReplay(runOf('lookup refund mail'), runOf(replayed), { ...EXPECT, ...more }).reasons.slice(1);
  expect(adviceOn('lookup')).toEqual([
    expect.stringContaining('--must-not-call mail --must-not-call refund'),
  ]);
  expect(adviceOn('lookup', { mustCall: ['refund'] })).toEqual([]);
  expect(adviceOn('refund lookup')).toEqual([]);
});

test.each([
  ['refund lookup', 'pass'],
  ['mail?', 'fail'],
  ['refund refund?', 'fail'],
  ['refund?', 'inconclusive'],
  ['lookup? mail?', 'inconclusive'],
])('with a live model, the run "%s" is %s', (calls, verdict) => {
  expect(judgeLiveRun(runOf(calls), EXPECT).verdict).toBe(verdict);
});
