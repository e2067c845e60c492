import { expect, test } from 'vitest';
import { write } from '../../../src/store/database.ts';
import { expire } from '../../../src/purges/retention.ts';
import { call, HOUR, type NewDatabase, openApp, statesOf } from '../app.ts';

export function holdsSuite(newDatabase: NewDatabase) {
  const HELD = 'a'.repeat(32);

  test.each([
    ['a trace', { traces: [HELD] }],
    ['another subject in the trace', { subject: 'c-2' }],
    ['an agent', { agent: 'other' }],
    ['a window', { until: Date.now() - HOUR }],
  ])('a hold on %s keeps what it covers, and its release lets the purge finish', async (_what, scope) => {
    const fb = await openApp({}, await newDatabase());
    const held = { trace_id: HELD, agent: 'other', started_at: Date.now() - 2 * HOUR };
    await fb.add(call('c-1'), call('c-1', held), call('c-2', held));
    const hold = await fb.hold(scope);
    expect((await fb.purge({ subject: 'c-1' })).stores).toMatchObject([
      { state: 'held', found: 2, left: 1, detail: expect.stringContaining(`${hold} (legal)`) },
    ]);
    expect(await fb.traces()).toEqual(new Set([HELD]));
    const { receipts } = await fb.api(`DELETE holds/${hold}`);
    expect([receipts.map(statesOf), await fb.traces()]).toEqual([[{ firebreak: 'gone' }], new Set()]);
  });

  test("a held subject's late span is stored, one release of two frees nothing, and others are purged", async () => {
    const fb = await openApp({}, await newDatabase());
    const [first] = await fb.add(call('c-1'), call('c-2'));
    const [hold] = [await fb.hold({ subject: 'c-1' }), await fb.hold({ subject: 'c-1' })];
    await fb.purge({ subject: 'c-1' });
    const [late] = await fb.add(call('c-1'));
    expect((await fb.api(`DELETE traces/${first}`)).status).toBe(409);
    await fb.api(`DELETE holds/${hold}`);
    expect(statesOf(await fb.purge({ subject: 'c-2' }))).toEqual({ firebreak: 'gone' });
    expect(await fb.traces()).toEqual(new Set([first, late]));
  });

  test('a hold that is placed while a purge runs stops its next delete', async () => {
    const fb = await openApp({}, await newDatabase());
    await fb.add(...Array.from({ length: 1000 }, () => call('c-1')));
    const purging = fb.purge({ subject: 'c-1' });
    while ((await fb.traces()).size === 1000) await new Promise(setImmediate);
    await fb.hold({ subject: 'c-1' });
    const { size } = await fb.traces();
    expect(size).toBeGreaterThan(0);
    expect((await purging).stores).toMatchObject([{ state: 'held', left: size }]);
  });

  test('retention goes by the class of each trace, and spares what a hold or an open incident needs', async () => {
    const fb = await openApp({ retention: { internal: '30d', restricted: '1h' } }, await newDatabase());
    const aged = (hours, customer, rest = {}) =>
      call(customer, { started_at: Date.now() - hours * HOUR, ...rest });
    const restricted = { name: 'diagnosis' };
    const [mixed, , ...kept] = await fb.add(
      aged(2, 'c-1', restricted),
      aged(31 * 24, 'c-1'),
      aged(2, 'c-1'),
      aged(0.5, 'c-1', restricted),
      aged(2, 'held', restricted),
      aged(2, 'c-1', { ...restricted, agent: 'other' }),
    );
    await fb.add(aged(2, 'c-1', { trace_id: mixed }));
    await fb.hold({ subject: 'held' });
    await fb.api('POST incidents', { runbook: 'data-leak', inputs: { agent: 'other' }, sinceMs: 3 * HOUR });
    expect(await fb.api('POST retention')).toMatchObject({ traces: 2, kept: 2 });
    expect(await fb.traces()).toEqual(new Set(kept));
  });

  test('evidence is out of reach until its time after the incident, and a legal hold outlasts that', async () => {
    const fb = await openApp({ retention: { evidence: '1h' } }, await newDatabase());
    const id = await fb.open({ agent: 'bot' });
    const row = { incident_id: id, agent: 'bot', bundle: fb.keyring.pseudonym('c-1'), hash: '' };
    await write(fb.store, (tx) => tx.insertInto('evidence').values(row).execute());
    expect((await fb.purge({ subject: 'c-1' })).outOfReach.join()).toContain(`evidence bundle of ${id}`);
    const lapsed = async (hours) => (await expire(fb.purging, Date.now() + hours * HOUR)).evidence;
    expect(await lapsed(2)).toBe(0);
    await fb.api(`POST incidents/${id}/cancel`, { reason: 'Over.' });
    expect(await lapsed(0.5)).toBe(0);
    const hold = await fb.hold({ subject: 'c-1' });
    expect(await lapsed(2)).toBe(0);
    await fb.api(`DELETE holds/${hold}`);
    expect([await lapsed(2), await fb.store.selectFrom('evidence').selectAll().execute()]).toEqual([1, []]);
  });
}
