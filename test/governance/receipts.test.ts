import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { passIfDue } from '../../src/purges/pass.ts';
import { expire } from '../../src/purges/retention.ts';
import { unseal } from '../../src/purges/selector.ts';
import { openDesk } from '../halts/desk.ts';
import { call, HOUR, openApp, statesOf } from '../store/app.ts';
import { exportsWith, withStores, writableStore } from './stores.ts';

const PDF = '%PDF-1.7\n\0';

function stopClock() {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
}

test('a store, or a part of the selector, that cannot be searched is a partial line', async () => {
  const cache = await writableStore({ selectsBy: ['subject'] });
  const fb = await openApp(withStores({ cache: cache.config }));
  cache.put('leaked');
  expect((await fb.purge({ traces: ['a'.repeat(32)] })).stores[1]).toMatchObject({
    state: 'partial',
    found: null,
    needsAcceptance: true,
    detail: expect.stringContaining('not searched by traces'),
  });
  expect((await fb.purge({ subject: 'c-1', recipient: 'c-2' })).stores[1]).toMatchObject({
    state: 'partial',
    found: 1,
    uncovered: [expect.stringContaining('not searched by recipient')],
  });
  expect(cache.left()).toEqual([]);
});

test('an unsearchable file is named without any purged subject, blocks no other, and is accepted until it changes', async () => {
  const path = exportsWith({ 'letter.md': 'Dear c-1', 'scan-C-1x.pdf': PDF, 'c-2x.pdf': PDF });
  const fb = await openApp(withStores({ exports: { type: 'folder', path } }));
  const { id, stores } = await fb.purge({ subject: 'c-1' }, ['exports']);
  const retry = async () => (await fb.api(`POST purges/${id}/passes`)).stores[0];
  const names = ({ unsearched }) => unsearched.map(({ name }) => name).toSorted();
  expect([stores[0].state, names(stores[0])]).toEqual(['partial', ['c-2x.pdf', 'scan-[erased]x.pdf']]);
  expect(readdirSync(path)).not.toContain('letter.md');
  await fb.purge({ subject: 'c-2' }, ['firebreak']);
  expect(JSON.stringify(await fb.api('GET purges'))).not.toMatch(/c-[12]x/i);

  await fb.api(`POST purges/${id}/stores/exports/accept`, { reason: 'Read them.' });
  expect(await retry()).toMatchObject({ state: 'partial', needsAcceptance: false });
  rmSync(join(path, 'c-2x.pdf'));
  writeFileSync(join(path, 'new.pdf'), PDF);
  expect(await retry()).toMatchObject({ state: 'partial', acceptedBy: null, needsAcceptance: true });
  for (const name of readdirSync(path)) rmSync(join(path, name));
  expect(await retry()).toMatchObject({ state: 'gone', unsearched: [] });
});

test("a replica with another pseudonym key makes a subject's purge partial, and not a trace's", async () => {
  const fb = await openDesk();
  const [, named] = await fb.add(call('c-1'), call('c-2'));
  await fb.pod('pod-a').renew({ capture: { keyId: 'abcdef' } });
  expect((await fb.purge({ subject: 'c-1' })).stores).toMatchObject([
    { state: 'partial', found: 1, uncovered: [expect.stringContaining('pod-a')] },
  ]);
  expect(statesOf(await fb.purge({ traces: [named] }))).toEqual({ firebreak: 'gone' });
});

test("a match in a guard's own event file makes the purge partial", async () => {
  const fb = await openApp();
  mkdirSync(join(fb.root, '.firebreak'), { recursive: true });
  writeFileSync(
    join(fb.root, '.firebreak/events.jsonl'),
    `\n${JSON.stringify(call(fb.keyring.pseudonym('c-1')))}\r\n`,
  );
  expect(statesOf(await fb.purge({ subject: 'c-2' }))).toEqual({ firebreak: 'nothing-matched' });
  expect((await fb.purge({ subject: 'c-1' })).stores).toMatchObject([
    { state: 'partial', detail: expect.stringContaining('events.jsonl') },
  ]);
});

test('plan and receipt give the time range and count what lies outside it, and a retry reads again', async () => {
  stopClock();
  const cache = await writableStore();
  const fb = await openApp(withStores({ cache: cache.config }));
  const start = Date.now();
  const writeAt = async (hours: number) => {
    vi.setSystemTime(start + hours * HOUR);
    cache.put(`at ${hours}`);
    await fb.add(call('c-1', { started_at: Date.now() }));
  };
  for (const hours of [0, 2, 4]) await writeAt(hours);
  const window = { since: start + HOUR, until: start + 3 * HOUR };
  const counts = [
    { found: 1, outside: 2 },
    { found: 1, outside: 2 },
  ];
  const selector = { subject: 'c-1', ...window };
  expect((await fb.api('POST purges/plan', { selector })).stores).toMatchObject(counts);
  const receipt = await fb.purge(selector);
  expect(receipt).toMatchObject({ window, readAt: start + 4 * HOUR, stores: counts });

  await writeAt(2.5);
  await writeAt(5);
  expect(await fb.api(`POST purges/${receipt.id}/passes`)).toMatchObject({
    readAt: start + 5 * HOUR,
    stores: [
      { state: 'gone', found: 1, outside: 3 },
      { state: 'gone', found: 2, outside: 3 },
    ],
  });
  expect(cache.left()).toEqual(['at 0', 'at 4', 'at 5']);

  await expire(fb.purging, Date.now() + 31 * 24 * HOUR);
  expect(await fb.api(`GET purges/${receipt.id}`)).toMatchObject({ canReadAgain: false });
});

test('a purge that would take more than the confirmed plan named is refused', async () => {
  const cache = await writableStore({ selectsBy: ['subject'] });
  const path = exportsWith({ 'a.md': 'c-1' });
  const fb = await openApp(withStores({ cache: cache.config, exports: { type: 'folder', path } }));
  const selector = { subject: 'c-1', until: Date.now() + HOUR };
  const confirmThen = async (change: () => void) => {
    const confirmed = (await fb.api('POST purges/plan', { selector })).stores;
    change();
    return fb.api('POST purges', { selector, confirmed });
  };
  expect((await confirmThen(() => cache.put('new'))).error).toContain('More matches in cache');
  const swapped = await confirmThen(
    () => (rmSync(join(path, 'a.md')), writeFileSync(join(path, 'b.md'), 'c-1')),
  );
  expect([swapped.status, cache.left(), readdirSync(path)]).toEqual([409, ['new'], ['b.md']]);
  expect((await confirmThen(() => rmSync(join(path, 'b.md')))).status).toBe(201);
});

test('a slow pass is not started twice, by this process or another', async () => {
  vi.useFakeTimers({ toFake: ['Date', 'setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  let [searches, gate] = [0, Promise.resolve()];
  const cache = await writableStore({}, () => (searches++, gate));
  const fb = await openApp(withStores({ cache: cache.config }));
  const elsewhere = await openApp({}, undefined, fb.root);
  const { id } = await fb.purge({ traces: ['a'.repeat(32)] }, ['cache']);

  let open;
  [searches, gate] = [0, new Promise((resolve) => (open = resolve))];
  const slow = fb.api(`POST purges/${id}/passes`);
  await vi.waitUntil(() => searches === 1);
  await vi.advanceTimersByTimeAsync(60_000);
  const lease = await elsewhere.store.selectFrom('purges').select('running_until').executeTakeFirst();
  expect(lease.running_until).toBeGreaterThan(Date.now());
  const others = [passIfDue(fb.purging, id), passIfDue(elsewhere.purging, id)];
  await elsewhere.api(`GET purges/${id}`);
  open();
  await Promise.all([slow, ...others]);
  expect(searches).toBe(1);
});

test('a purge that waits for an incident to end reads no event meanwhile', async () => {
  stopClock();
  const fb = await openApp();
  await fb.add(call('c-1'));
  const incident = await fb.open({ agent: 'bot', subject: 'c-1' });
  const { id } = await fb.purge({ subject: 'c-1' });
  const passLater = async () => {
    vi.advanceTimersByTime(HOUR);
    await passIfDue(fb.purging, id);
    return statesOf(await fb.api(`GET purges/${id}`)).firebreak;
  };
  const reads = vi.spyOn(fb.store, 'selectFrom');
  expect([await passLater(), reads.mock.calls.flat().includes('events')]).toEqual(['pending', false]);
  await fb.api(`POST incidents/${incident}/cancel`, { reason: 'Over.' });
  expect([await passLater(), reads.mock.calls.flat().includes('events')]).toEqual(['gone', true]);
});

test('a selector that was sealed with one subject, or with traces in the clear, still opens', async () => {
  const { keyring } = await openApp();
  const window = { since: 0, until: 9 };
  const open = (parts: object) => unseal(keyring, JSON.stringify({ version: 1, ...window, ...parts }));
  expect(open({ subject: keyring.reference('selector:c-1') })).toEqual({ subject: 'c-1', ...window });
  expect(open({ traces: ['a'.repeat(32)] })).toEqual({ traces: ['a'.repeat(32)], ...window });
});
