import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { passIfDue } from '../../src/purges/pass.ts';
import { planPurge } from '../../src/purges/plan.ts';
import { stubLangfuse, stubStore } from '../connectors/stubs.ts';
import { call, HOUR, openApp, statesOf } from '../store/app.ts';
import { filesHolding } from '../support/folder.ts';
import { exportsWith } from './stores.ts';

const RECORDS = [
  { id: 'own', subject: 'c-1', recipient: 'c-1', trace: 'a'.repeat(32) },
  { id: 'leaked', subject: 'c-1', recipient: 'c-2', trace: 'b'.repeat(32) },
  { id: 'bystander', subject: 'c-3', recipient: 'c-3', trace: 'c'.repeat(32) },
];

function appWith(connectors: Record<string, object>) {
  return openApp({ connectors, agents: { bot: { stores: Object.keys(connectors) }, other: {} } });
}

/** Moves the clock on, and runs the pass that the workflow would. */
function passAfter(ms: number, { purging, api }, id: string) {
  const later = Date.now() + ms;
  const clock = vi.spyOn(Date, 'now').mockReturnValue(later);
  onTestFinished(() => clock.mockRestore());
  return passIfDue(purging, id).then(() => api(`GET purges/${id}`));
}

test('a delete that is acknowledged and not carried out is pending, and is sent again within the daily cap', async () => {
  const langfuse = await stubLangfuse(RECORDS);
  const fb = await appWith({ platform: langfuse.config });
  const { id, stores } = await fb.purge({ subject: 'c-1' }, ['platform']);
  expect(stores).toMatchObject([{ state: 'pending', found: 2, left: 2 }]);
  expect((await fb.api(`POST purges/${id}/stores/platform/accept`, { reason: 'Fine.' })).status).toBe(409);
  for (let hours = 0; hours < 24; hours += 0.25)
    expect(statesOf(await passAfter(HOUR / 4, fb, id))).toEqual({ platform: 'pending' });
  const deletes = langfuse.requests.filter((request) => request.startsWith('DELETE'));
  expect(deletes.length).toBeOneOf([8, 9, 10, 11]);
  langfuse.settle();
  expect((await passAfter(HOUR, fb, id)).stores).toMatchObject([{ state: 'gone', found: 2, left: 0 }]);
  expect([langfuse.left(), await passIfDue(fb.purging, id)]).toEqual([['bystander'], null]);
});

test('a store that is down holds up no other, and only it is tried again', async () => {
  const [cache, index] = [await stubStore(RECORDS), await stubStore(RECORDS)];
  const fb = await appWith({ cache: cache.config, index: index.config });
  cache.hangUp();
  const receipt = await fb.purge({ subject: 'c-1' });
  expect(statesOf(receipt)).toEqual({ firebreak: 'nothing-matched', cache: 'unreachable', index: 'gone' });
  cache.hangUp(false);
  index.hangUp();
  expect(statesOf(await passAfter(HOUR, fb, receipt.id))).toMatchObject({ cache: 'gone', index: 'gone' });
  expect(cache.left()).toEqual(['bystander']);
});

test.each([
  ['the subject', { subject: 'c-1' }, 'held'],
  ['the customer in whose session it leaked', { subject: 'c-2' }, 'held'],
  ['one of its traces', { traces: [RECORDS[1].trace] }, 'held'],
  ["the store's agent", { agent: 'bot' }, 'held'],
  ['everything', {}, 'held'],
  ['another subject', { subject: 'c-3' }, 'gone'],
  ['another trace', { traces: [RECORDS[2].trace] }, 'gone'],
  ['another agent', { agent: 'other' }, 'gone'],
  ['an earlier window', { subject: 'c-1', until: 1000 }, 'gone'],
])('a hold on %s keeps a connected store only if they overlap', async (_what, scope, state) => {
  const cache = await stubStore(RECORDS);
  const fb = await appWith({ cache: cache.config });
  await fb.hold(scope);
  expect(statesOf(await fb.purge({ subject: 'c-1', agent: 'bot', since: 2000 })).cache).toBe(state);
  expect(cache.left()).toHaveLength(state === 'held' ? 3 : 1);
});

test.each([
  ['c-1 wrote to c-2.', 'held'],
  ['c-1 wrote.', 'gone'],
])('a file that says "%s" is %s when c-1 is purged and c-2 is held', async (text, state) => {
  const path = exportsWith({ 'letter.md': text, 'other.md': 'c-2 wrote.' });
  const fb = await appWith({ exports: { type: 'folder', path } });
  await fb.hold({ subject: ['c-2', 'c-3'] });
  expect(statesOf(await fb.purge({ subject: 'c-1' })).exports).toBe(state);
  expect(readdirSync(path).includes('letter.md')).toBe(state === 'held');
});

test('a store that keeps no times is held whatever the window of the hold', async () => {
  const cache = await stubStore(RECORDS);
  const fb = await appWith({ cache: { ...cache.config, selectsBy: ['subject'] } });
  await fb.hold({ subject: 'c-1', until: 1000 });
  expect(statesOf(await fb.purge({ subject: 'c-1', since: 2000 })).cache).toBe('held');
});

test('a window that would take all of a connected store is refused', async () => {
  const cache = await stubStore(RECORDS);
  const fb = await appWith({ cache: cache.config });
  expect((await fb.purge({ since: Date.now() - HOUR })).error).toContain('matches everything in cache');
  expect(cache.left()).toHaveLength(3);
});

test('a window is refused if a store cannot be counted, since it may match everything there', async () => {
  const cache = await stubStore(RECORDS);
  const fb = await appWith({ cache: cache.config });
  cache.hangUp();
  expect((await fb.purge({ since: Date.now() - HOUR })).error).toContain('cache could not be counted');
  cache.hangUp(false);
  expect([(await fb.api('GET purges')).receipts, cache.left().length]).toEqual([[], 3]);
});

test('a trace is purged from every store by its dashed id, and no file keeps that id', async () => {
  const [cache, langfuse] = [await stubStore(RECORDS), await stubLangfuse(RECORDS)];
  const fb = await appWith({ cache: cache.config, platform: langfuse.config });
  await fb.add(call('c-1', { trace_id: RECORDS[0].trace }));
  const { id } = await fb.purge({ traces: ['AAAAAAAA-AAAA-AAAA-AAAA-AAAAAAAAAAAA'] });
  langfuse.settle();
  expect(statesOf(await passAfter(HOUR, fb, id))).toEqual({
    firebreak: 'gone',
    cache: 'gone',
    platform: 'gone',
  });
  expect([cache.left(), langfuse.left()]).toEqual([
    ['leaked', 'bystander'],
    ['leaked', 'bystander'],
  ]);
  expect(filesHolding(fb.root, [RECORDS[0].trace])).toEqual([]);
});

test('a platform that ingests late is pending until it has been read after that delay, and is left alone until then', async () => {
  const langfuse = await stubLangfuse([]);
  const fb = await appWith({ platform: { ...langfuse.config, ingestionDelay: '10m' } });
  const { id, stores, window } = await fb.purge({ subject: 'c-1' }, ['platform']);
  expect(stores).toMatchObject([
    { state: 'pending', left: 0, detail: expect.stringContaining('10 min late') },
  ]);
  langfuse.traces.observations.push({
    traceId: RECORDS[0].trace,
    userId: 'c-1',
    startTime: window.until - 1,
  });
  const asked = langfuse.requests.length;
  await passAfter(HOUR / 7, fb, id);
  expect(langfuse.requests).toHaveLength(asked);
  expect((await passAfter(HOUR / 7, fb, id)).stores).toMatchObject([{ state: 'pending', left: 1 }]);
  langfuse.settle();
  expect((await passAfter(HOUR / 7, fb, id)).stores).toMatchObject([{ state: 'gone', found: 1 }]);
  expect(langfuse.traces.observations).toEqual([]);
});

test("a provider's backups await an expiry that starts when the originals have gone", async () => {
  const cache = await stubStore(RECORDS);
  const fb = await appWith({ snapshots: { type: 'backups', keptFor: '10h' }, cache: cache.config });
  cache.hangUp();
  const { id } = await fb.purge({ subject: 'c-1' });
  cache.hangUp(false);
  expect(statesOf(await passAfter(11 * HOUR, fb, id))).toMatchObject({
    cache: 'gone',
    snapshots: 'awaiting-expiry',
  });
  expect(statesOf(await passAfter(9 * HOUR, fb, id)).snapshots).toBe('awaiting-expiry');
  expect(statesOf(await passAfter(2 * HOUR, fb, id)).snapshots).toBe('gone');
});

test('the plan warns of a store that cannot keep to the window', async () => {
  const [cache, index] = [await stubStore(RECORDS), await stubStore(RECORDS)];
  const fb = await appWith({ cache: { ...cache.config, selectsBy: ['subject'] }, index: index.config });
  const warned = async (selector: object) =>
    (await fb.api('POST purges/plan', { selector })).stores.filter(({ detail }) => detail);
  expect(await warned({ subject: 'c-1', since: 2000 })).toMatchObject([
    { name: 'cache', found: 2, detail: expect.stringContaining('outside the window') },
  ]);
  expect(await warned({ subject: 'c-1' })).toEqual([]);
});

test('the plan tells a store that is refused from one that does not answer', async () => {
  const cache = await stubStore(RECORDS);
  const fb = await appWith({ cache: cache.config, everything: { type: 'folder', path: '.' } });
  cache.hangUp();
  const { stores } = await planPurge(fb.purging, { subject: 'c-1' }, ['cache', 'everything']);
  expect(stores.map(({ detail }) => detail)).toEqual([
    expect.stringMatching(/Its matches go once it answers, with no further plan\.$/),
    expect.stringMatching(/exports alone\. Nothing goes from it until that is mended\./),
  ]);
});

test('a purge or a hold of a misspelt agent is refused, but not of one that only has traces', async () => {
  const fb = await appWith({});
  const scope = { subject: 'c-1', agent: 'bott' };
  const refusal = { status: 400, error: expect.stringContaining('Did you mean "bot"?') };
  expect(await fb.purge(scope)).toMatchObject(refusal);
  expect(await fb.api('POST holds', { owner: 'legal', reason: 'A claim.', scope })).toMatchObject(refusal);
  await fb.add(call('c-1', { agent: 'bott' }));
  expect(statesOf(await fb.purge(scope))).toEqual({ firebreak: 'gone' });
});
