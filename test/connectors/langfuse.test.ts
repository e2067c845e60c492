import { randomUUID } from 'node:crypto';
import { expect, test, vi } from 'vitest';
import { passIfDue } from '../../src/purges/pass.ts';
import { langfuseTraces } from '../../stubs/langfuse.ts';
import { prompts } from '../../stubs/prompts.ts';
import { Service } from '../../stubs/service.ts';
import { fromRequest, json, toResponse } from '../../stubs/stub.ts';
import { openApp, statesOf } from '../store/app.ts';
import { fakeNetwork, inFakeTime } from './fake-network.ts';
import { connector, secret, serveStub } from './project.ts';
import { stubLangfuse } from './stubs.ts';
import { aroundNow } from './suites/data.ts';

const MINUTE = 60_000;
const PROMPT = { name: 'support', label: 'production' };
const selector = { subject: 'c-1', ...aroundNow() };

/** The allowances of the smallest plan. As in Langfuse, each refuses the request that takes its last point. */
const ALLOWANCES = [
  { routes: /^DELETE/, points: 50, ms: 1440 * MINUTE },
  { routes: /^GET .*\/traces$/, points: 15, ms: MINUTE },
  { routes: /^PATCH|observations$/, points: 30, ms: MINUTE },
];

/** Langfuse on its smallest plan, in fake time, with 12,000 observations of c-1 and one of c-2. */
function smallestPlan(domain: string) {
  const traces = langfuseTraces('pk', 'sk');
  const service = new Service(
    'langfuse',
    { routes: { ...traces.routes, ...prompts('support', ['Good.', 'Bad.']).routes } },
    [],
  );
  const periods = new Map();
  const refused: string[] = [];
  const served: string[] = [];
  fakeNetwork(async (request) => {
    const route = `${request.method} ${new URL(request.url).pathname}`;
    const allowance = ALLOWANCES.find(({ routes }) => routes.test(route));
    if (allowance) {
      if (!(periods.get(allowance)?.end > Date.now()))
        periods.set(allowance, { end: Date.now() + allowance.ms, used: 0 });
      const period = periods.get(allowance);
      if (++period.used >= allowance.points) {
        refused.push(route);
        const headers = {
          'retry-after': `${Math.ceil((period.end - Date.now()) / 1000)}`,
          'x-ratelimit-limit': `${allowance.points}`,
        };
        return new Response('{}', { status: 429, headers });
      }
    }
    served.push(route);
    return toResponse((await service.match(await fromRequest(request)).begin()()).reply);
  });
  traces.observations = Array.from({ length: 12_001 }, (_, index) => ({
    traceId: `t${Math.floor(index / 3)}`,
    userId: index < 12_000 ? 'c-1' : 'c-2',
    startTime: Date.now() - 20 * MINUTE,
  }));
  const config = {
    type: 'langfuse',
    url: `https://${randomUUID()}.${domain}`,
    publicKey: secret('pk'),
    secretKey: secret('sk'),
  };
  return { traces, config, refused, served };
}

test('a purge of 12,000 observations finishes on the smallest plan, and a rollback is never turned away', async () => {
  const { traces, config, refused } = smallestPlan('langfuse.com');
  const fb = await openApp({ connectors: { platform: config }, agents: { bot: { stores: ['platform'] } } });
  const rollbacks: Promise<void>[] = [];
  const rollingBack = setInterval(
    () => rollbacks.push(connector('prompts', config).makeLive(PROMPT, '1')),
    MINUTE / 3,
  );
  const { id, stores } = await inFakeTime(fb.purge({ subject: 'c-1' }, ['platform']));
  expect(stores).toMatchObject([{ state: 'pending', found: 4000 }]);
  clearInterval(rollingBack);
  await inFakeTime(Promise.all(rollbacks));

  traces.carryOutDeletions();
  vi.setSystemTime(Date.now() + 10 * MINUTE);
  await inFakeTime(passIfDue(fb.purging, id));
  expect(statesOf(await fb.api(`GET purges/${id}`))).toEqual({ platform: 'gone' });
  expect(traces.observations).toMatchObject([{ userId: 'c-2' }]);
  expect([rollbacks.length > 0, refused]).toEqual([true, []]);
});

test('a limit that was not known is learnt from the first refusal, and a deletion is not asked for twice', async () => {
  const { config, refused, served } = smallestPlan('test');
  for (let pass = 0; pass < 6; pass++) await inFakeTime(connector('data', config).remove(selector));
  await inFakeTime(connector('prompts', config).makeLive(PROMPT, '1'));
  expect(refused).toEqual(['GET /api/public/v2/observations']);
  expect(served.filter((route) => route.startsWith('DELETE'))).toHaveLength(4);
});

test('in legacy write mode, the empty answer of the observations API is no proof', async () => {
  const records = Array.from({ length: 102 }, (_, index) => ({
    id: index,
    subject: index ? 'c-1' : 'c-2',
    trace: `t${index}`,
  }));
  const { config, traces, settle, left } = await stubLangfuse(records);
  traces.writeMode = 'legacy';
  const store = connector('data', config);
  expect(await store.count({ traces: ['t0'], ...aroundNow() })).toBe(1);
  await store.remove(selector);
  expect(await store.count(selector)).toBe(101);
  settle();
  expect([await store.count(selector), left()]).toEqual([0, [0]]);
});

test("a server that passes over the filter loses none of the other users' traces", async () => {
  const data = ['c-1', 'c-2', 'c-3', 'c-4'].map((userId) => ({ id: `of-${userId}`, userId }));
  const deleted = [];
  const { url } = await serveStub({
    routes: {
      'GET /api/public/traces': { respond: () => json({ data, meta: { totalItems: 4, totalPages: 1 } }) },
      'DELETE /api/public/traces': { respond: ({ body }) => json(deleted.push(...body.traceIds)) },
    },
  });
  const store = connector('data', { ...(await stubLangfuse([])).config, url });
  await store.remove({ ...selector, recipient: 'c-2', traces: ['of-c-3'] });
  expect(deleted).toEqual(['of-c-1', 'of-c-2', 'of-c-3']);
  expect((await store.survey(selector)).unsearched).toMatchObject([
    { name: "other users' inputs and outputs" },
  ]);
});

test('where both sets of tables are written, the older is not paged through', async () => {
  const { config, traces, requests } = await stubLangfuse(
    Array.from({ length: 250 }, (_, index) => ({ subject: 'c-1', trace: `t${index}` })),
  );
  traces.writeMode = 'dual';
  expect(await connector('data', config).count(selector)).toBe(250);
  expect(requests.filter((request) => JSON.stringify(request).includes('/public/traces'))).toHaveLength(1);
});

test("another user's trace goes if an input or an output mentions the subject, and no near miss does", async () => {
  const { config, traces, settle } = await stubLangfuse([]);
  const texts = {
    shown: { output: 'Here is the address of c-1.' },
    asked: { input: '{"customer":"c-1"}' },
    longer: { output: 'About c-10.' },
    upper: { output: 'About C-1.' },
    apart: { output: 'Plan c, step 1.' },
    earlier: { output: 'About c-1.', startTime: selector.since - 1 },
  };
  for (const [traceId, text] of Object.entries(texts))
    traces.observations.push({ traceId, userId: 'c-2', startTime: Date.now(), ...text });
  const store = connector('data', config);
  expect(await store.survey(selector)).toMatchObject({
    matches: [{ name: 'trace asked' }, { name: 'trace shown' }],
    unsearched: [],
  });
  await store.remove(selector);
  settle();
  expect(traces.observations.map(({ traceId }) => traceId)).toEqual(['longer', 'upper', 'apart', 'earlier']);
});

test.each([
  ['legacy', 'partial'],
  ['dual', 'gone'],
])('where the write mode is %s, a purge of a subject ends %s', async (writeMode, state) => {
  const { config, traces, settle } = await stubLangfuse(
    ['c-1', 'c-2'].map((subject) => ({ subject, trace: `of-${subject}` })),
  );
  traces.writeMode = writeMode;
  const fb = await openApp({ connectors: { platform: config }, agents: { bot: { stores: ['platform'] } } });
  const { id } = await fb.purge({ subject: 'c-1' }, ['platform']);
  settle();
  expect(statesOf(await fb.api(`POST purges/${id}/passes`))).toEqual({ platform: state });
});

test('an empty read is not final for ten minutes, and dataset items and blob exports are out of reach', () => {
  const keys = { publicKey: secret('pk'), secretKey: secret('sk') };
  expect(connector('data', { type: 'langfuse', url: 'https://langfuse.test', ...keys })).toMatchObject({
    ingestionDelayMs: 10 * MINUTE,
    outOfReach: expect.arrayContaining([
      expect.stringContaining('Dataset items'),
      expect.stringContaining('blob storage'),
    ]),
  });
});

test('a prompt changed when its label last moved', async () => {
  const store = connector('prompts', smallestPlan('test').config);
  const start = Date.now();
  vi.setSystemTime(start + MINUTE);
  expect(await store.changedAt(PROMPT)).toBeLessThanOrEqual(start);
  await store.makeLive(PROMPT, '1');
  expect(await store.changedAt(PROMPT)).toBe(start + MINUTE);
});
