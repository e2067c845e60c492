import { expect, test, vi } from 'vitest';
import { audit } from '../../../src/store/audit.ts';
import { openStore, write } from '../../../src/store/database.ts';
import { readEvents } from '../../../src/store/traces.ts';
import { placeHalt, readEpochs, readHalts, releaseHalt } from '../../../src/store/halts.ts';
import { claimAttempt } from '../../../src/store/steps.ts';
import { call, type NewDatabase, openApp } from '../app.ts';

export function recordsSuite(newDatabase: NewDatabase) {
  test('a finished event replaces its beginning, and nothing replaces a finished one', async () => {
    const fb = await openApp({}, await newDatabase());
    const event = call('c-1');
    await fb.add({ ...event, unfinished: true, code: 'timeout' });
    await fb.add(event);
    await fb.add({ ...event, code: 'failed' });
    expect(await readEvents(fb.store, {})).toMatchObject([{ code: 'ok', started_at: event.started_at }]);
    expect((await fb.api('GET traces?purpose=audit')).traces).toEqual([
      { id: event.trace_id, agent: 'bot', startedAt: event.started_at, events: 1, sensitivity: 'internal' },
    ]);
  });

  test("a trace that two agents share keeps each one's count, and one's gap leaves neither known whole", async () => {
    const fb = await openApp({}, await newDatabase());
    const [trace_id] = await fb.add(call('c-1', { seq: 0 }));
    const rows = () =>
      fb.store.selectFrom('traces').select(['agent', 'events', 'is_whole']).orderBy('agent').execute();
    expect(await rows()).toEqual([{ agent: 'bot', events: 1, is_whole: 1 }]);
    const late = call('c-1', { trace_id, agent: 'other', seq: 5 });
    await fb.add(late, late);
    await fb.add(late, call('c-1', { trace_id, agent: 'other', seq: 6 }));
    expect(await rows()).toEqual([
      { agent: 'bot', events: 1, is_whole: 0 },
      { agent: 'other', events: 2, is_whole: 0 },
    ]);
  });

  test('a trace that is longer than a page is read back whole', async () => {
    const fb = await openApp({}, await newDatabase());
    const [trace_id] = await fb.add(call('c-1'));
    for (const from of [0, 700, 1400])
      await fb.add(...Array.from({ length: 700 }, (_, n) => call('c-1', { trace_id, seq: from + n })));
    expect((await fb.api(`GET traces/${trace_id}?purpose=audit`)).events).toHaveLength(2101);
  });

  test('a write that fails leaves nothing behind, its audit row included', async () => {
    const { store, api } = await openApp({}, await newDatabase());
    const failing = write(store, async (tx) => {
      await placeHalt(tx, 'bot', 'someone', 'writes');
      await audit(tx, { actor: 'someone', action: 'agents.halt' });
      throw new RangeError('cut off');
    });
    await expect(failing).rejects.toThrow(RangeError);
    expect([await readHalts(store, 'bot'), (await api('GET audit')).entries]).toEqual([[], []]);
  });

  test('each change of a halt raises the epoch, and a repeat does not', async () => {
    const { store } = await openApp({}, await newDatabase());
    for (const holder of ['a', 'a', 'b']) await write(store, (tx) => placeHalt(tx, 'bot', holder, 'writes'));
    await write(store, (tx) => releaseHalt(tx, 'bot', 'a'));
    expect([await readHalts(store, 'bot'), await readEpochs(store)]).toMatchObject([
      [{ holder: 'b', epoch: 2 }],
      new Map([['bot', 3]]),
    ]);
  });

  test('of requests that race, one opens the incident and one claims the attempt', async () => {
    const fb = await openApp({}, await newDatabase());
    const ids = await Promise.all(Array.from({ length: 8 }, () => fb.open({ agent: 'bot' })));
    expect(new Set(ids).size).toBe(1);
    const step = { incident_id: ids[0], id: 'halt' };
    const claims = await Promise.all(ids.map(() => write(fb.store, (tx) => claimAttempt(tx, step, 1))));
    expect(claims.filter(Boolean)).toHaveLength(1);
    for (const path of ['incidents', `incidents/${ids[0]}`, `incidents/${ids[0]}/report`, 'agents'])
      expect(await fb.api(`GET ${path}`)).toMatchObject({ status: 200 });
  });

  test('a token is stored only as a hash, and stops working when it expires or is revoked', async () => {
    const { store, api } = await openApp({}, await newDatabase());
    const [brief, revoked] = [
      await api('POST tokens', { name: 'a', role: 'viewer', lifetimeMs: 60_000 }),
      await api('POST tokens', { name: 'b', role: 'viewer' }),
    ];
    const statuses = () =>
      Promise.all([brief, revoked].map(async ({ token }) => (await api('GET agents', {}, token)).status));
    expect(JSON.stringify(await store.selectFrom('tokens').selectAll().execute())).not.toContain('fbt_');
    expect(await statuses()).toEqual([200, 200]);
    await api(`DELETE tokens/${revoked.id}`);
    expect(await statuses()).toEqual([200, 401]);
    const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 61_000);
    expect(await statuses().finally(() => clock.mockRestore())).toEqual([401, 401]);
  });

  test('a NUL in an id is bad input, never a fault of the server', async () => {
    const { api } = await openApp({}, await newDatabase());
    expect((await api('GET incidents/a%00b')).status).toBeOneOf([400, 404]);
  });

  test('a store that a newer Firebreak has migrated is refused', async () => {
    const database = await newDatabase();
    const { store, root } = await openApp({}, database);
    await store.insertInto('kysely_migration').values({ name: '9999-later', timestamp: '2999' }).execute();
    await expect(openStore(database ?? `${root}/.firebreak/firebreak.db`)).rejects.toThrow('newer Firebreak');
  });
}
