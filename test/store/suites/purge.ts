import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sha256 } from '../../../src/digest.ts';
import { backUp } from '../../../src/store/backup.ts';
import { putCase, readCaseRow } from '../../../src/store/cases.ts';
import { write } from '../../../src/store/database.ts';
import { filesHolding } from '../../support/folder.ts';
import { call, HOUR, type NewDatabase, openApp, statesOf } from '../app.ts';

const PLAIN = {
  customer: { pattern: '.+' },
  account: { int: [0, 999] },
  others: { list: { int: [0, 999] } },
};
const PLAIN_TOOLS = { lookup: { effect: 'read', args: PLAIN }, refund: { effect: 'write', args: PLAIN } };

/** A call that began before any purge of the test, however long that took. */
const late = (customer: string, rest = {}) => call(customer, { started_at: Date.now() - HOUR / 2, ...rest });

export function purgeSuite(newDatabase: NewDatabase) {
  test('a purge of a subject takes each whole trace that holds it, and its plan takes nothing', async () => {
    const fb = await openApp({}, await newDatabase());
    const ahead = { agent: 'other', started_at: Date.now() + HOUR };
    await fb.api('POST events', { agent: 'other', source: 'import', events: [call('c-1', ahead)] });
    const [mixed, bystander] = await fb.add(call('c-1'), call('c-10'));
    await fb.add(call('c-2', { trace_id: mixed }));
    const plan = await fb.api('POST purges/plan', { selector: { subject: 'c-1' } });
    expect([plan.stores, (await fb.traces()).size]).toMatchObject([[{ name: 'firebreak', found: 2 }], 3]);
    expect((await fb.purge({ subject: ' c-1 ' })).stores).toMatchObject([
      { state: 'gone', found: 2, left: 0 },
    ]);
    expect(await fb.traces()).toEqual(new Set([bystander]));
    expect((await fb.api('GET audit?action=traces.delete')).entries).toMatchObject([{ object: 'internal' }]);
    expect(statesOf(await fb.purge({ subject: 'c-1' }))).toEqual({ firebreak: 'nothing-matched' });
  });

  test('a purge goes by trace, or by window and agent', async () => {
    const fb = await openApp({}, await newDatabase());
    const ago = (hours, agent = 'bot') => call('c-1', { agent, started_at: Date.now() - hours * HOUR });
    const [named, , ...kept] = await fb.add(ago(9), ago(2), ago(2, 'other'), ago(4), ago(0.5));
    await fb.purge({ traces: [named.toUpperCase()] });
    await fb.purge({ agent: 'bot', since: Date.now() - 3 * HOUR, until: Date.now() - HOUR });
    await fb.add(ago(2));
    expect(await fb.traces()).toEqual(new Set(kept));
  });

  test('a selector that is empty or matches everything is refused', async () => {
    const fb = await openApp({}, await newDatabase());
    await fb.add(call('c-1'), call('c-2'));
    const selectors = [
      {},
      { agent: 'bot' },
      { until: Date.now() },
      { since: 0 },
      { since: Date.now() - HOUR },
      { since: 2, until: 1 },
      { traces: [] },
      { subjcet: 'c-1', since: 1 },
      ...['', ' ', '*', '%', '.*', fb.keyring.pseudonym('c-1')].map((subject) => ({ subject })),
    ];
    for (const selector of selectors)
      expect([selector, (await fb.purge(selector)).status]).toEqual([selector, 400]);
    expect((await fb.traces()).size).toBe(2);
  });

  test("a span that arrives after the purge is not stored, and the subject's later traces are", async () => {
    const fb = await openApp({}, await newDatabase());
    const [purged] = await fb.add(call('c-1'));
    const queued = call('c-1');
    await fb.purge({ subject: 'c-1' });
    const [unseen] = await fb.add(queued, call('c-2', { trace_id: purged }));
    await fb.add(call('c-2', { trace_id: unseen }));
    expect(await fb.traces()).toEqual(new Set());
    const later = await fb.add(call('c-1', { started_at: Date.now() + 1 }), call('c-2'));
    expect(await fb.traces()).toEqual(new Set(later));
  });

  test('the earlier spans of a late trace go too, unless they are held or another agent sent them', async () => {
    const fb = await openApp({}, await newDatabase());
    const [own, held, foreign] = await fb.add(call('c-2'), call('c-3'), call('c-2', { agent: 'other' }));
    await fb.purge({ subject: 'c-1' });
    await fb.hold({ subject: 'c-3' });
    await fb.add(...[own, held, foreign].map((trace_id) => late('c-1', { trace_id })));
    expect(await fb.traces()).toEqual(new Set([held, foreign]));
  });

  test("a late write of a purged subject is not stored, and still reaches an open incident's review", async () => {
    const fb = await openApp({}, await newDatabase());
    const id = await fb.open({ agent: 'bot' });
    await fb.purge({ subject: 'c-1' });
    await fb.add(late('c-1', { name: 'refund', effect: 'write' }));
    expect(await fb.traces()).toEqual(new Set());
    expect((await fb.api(`GET incidents/${id}/effects`)).effects).toMatchObject([
      { args: { customer: '[erased]' } },
    ]);
  });

  test('a subject that the policy stores as it is goes as a whole value, and does not come back', async () => {
    const fb = await openApp({ tools: PLAIN_TOOLS }, await newDatabase());
    const like42 = { duration_ms: 42, seq: 42, args: { account: 420 } };
    const [, , , , ...spared] = await fb.add(
      call('c-1'),
      call('a\\"b'),
      call('c-2', { args: { account: 42 } }),
      call('c-2', { args: { others: [7, 42] } }),
      call('c-10', like42),
      call('C-1'),
    );
    const plan = await fb.api('POST purges/plan', {
      selector: { subject: ['c-1', 'a\\"b'], recipient: '42' },
    });
    expect((await fb.purge(plan.selector)).stores).toMatchObject([{ state: 'gone', found: 4 }]);
    spared.push((await fb.add(late('c-1'), late('c-3', { args: { account: 42 } }), late('c-10', like42)))[2]);
    expect(await fb.traces()).toEqual(new Set(spared));
    const marks = await fb.store.selectFrom('tombstones').select('mark').execute();
    expect(marks).not.toContainEqual({ mark: sha256('c-1').slice(0, 32) });
  });

  test('a plain subject leaves cases, backups and the writes that an earlier purge set aside', async () => {
    const fb = await openApp({ tools: PLAIN_TOOLS }, await newDatabase());
    const shared = call('c-4711', { name: 'refund', effect: 'write', args: { account: 42 } });
    await fb.add(shared, call('c-4711'));
    const body = JSON.stringify({ case: { run: { recording: [shared] } } });
    await write(fb.store, (tx) => putCase(tx, { id: 'case-1', state: 'confirmed', body, created_at: 1 }, []));
    const id = await fb.open({ agent: 'bot' });
    await fb.purge({ traces: [shared.trace_id] });
    await backUp(fb, 'admin', join(fb.root, 'backup.db'));
    expect(filesHolding(fb.root, ['c-4711'])).toContainEqual(expect.stringContaining('backup.db'));

    expect((await fb.purge({ subject: 'c-4711' })).stores).toMatchObject([
      { state: 'gone', found: 3 },
      { state: 'gone', found: 3 },
    ]);
    expect(filesHolding(fb.root, ['c-4711'])).toEqual([]);
    expect(await readCaseRow(fb.store, 'case-1')).toMatchObject({ body: null });
    expect((await fb.api(`GET incidents/${id}/effects`)).effects).toMatchObject([
      { args: { customer: '[erased]', account: 42 } },
    ]);
  });

  test('a hundred subjects go in one purge, and one more is refused', async () => {
    const fb = await openApp({}, await newDatabase());
    const subject = Array.from({ length: 101 }, (_, n) => `c-${n}`);
    const ids = await fb.add(...subject.map((one) => call(one)));
    expect((await fb.purge({ subject })).error).toContain('limit of 100');
    await fb.purge({ subject: subject.slice(1) });
    expect(await fb.traces()).toEqual(new Set([ids[0]]));
  });

  test("an agent cannot use a purged subject to have another agent's spans refused", async () => {
    const fb = await openApp({}, await newDatabase());
    await fb.purge({ subject: 'c-1' });
    const [trace_id] = await fb.add(call('c-1', { agent: 'other' }));
    await fb.add(call('c-2', { trace_id }));
    expect(await fb.traces()).toEqual(new Set([trace_id]));
  });

  test('a case that has outlived its trace is withdrawn too', async () => {
    const fb = await openApp({}, await newDatabase());
    const pseudonym = fb.keyring.pseudonym('c-1');
    const row = { id: 'case-1', state: 'confirmed', body: pseudonym, created_at: 1 };
    await write(fb.store, (tx) => putCase(tx, row, [pseudonym]));
    expect(await fb.purge({ subject: 'c-1' })).toMatchObject({
      withdrawnCases: ['case-1'],
      stores: [{ state: 'gone' }],
    });
    expect(await readCaseRow(fb.store, 'case-1')).toMatchObject({ body: null });
  });

  test("an open incident's writes can still be reviewed, without the subject", async () => {
    const fb = await openApp({}, await newDatabase());
    const job = {
      name: 'refund',
      effect: 'write',
      identity: 'a'.repeat(32),
      work_id: fb.keyring.pseudonym('c-1'),
    };
    await fb.add(...[1, 2].map(() => call('c-1', { ...job, args: { order: 'o-7' } })));
    const id = await fb.open({ agent: 'bot' });
    const review = async () => (await fb.api(`GET incidents/${id}/effects`)).effects;
    const before = await review();
    await fb.purge({ subject: 'c-1' });
    expect(await fb.traces()).toEqual(new Set());
    expect(before.map(({ repeats }) => Boolean(repeats))).toEqual([true, false]);
    expect(await review()).toEqual(
      before.map((one) => ({ ...one, args: { ...one.args, customer: '[erased]' } })),
    );
    const kept = await fb.store.selectFrom('kept_writes').selectAll().execute();
    expect(JSON.stringify(kept)).not.toContain(job.work_id);
  });

  test("the subject is erased from an incident's notes at once, and from its inputs once it ends", async () => {
    const fb = await openApp({}, await newDatabase());
    const id = await fb.open({ agent: 'bot', subject: 'c-1' });
    await fb.api(`POST incidents/${id}/notes`, { text: 'Called c-1, not c-10.' });
    const receipt = await fb.purge({ subject: 'c-1' });
    expect(receipt.stores).toMatchObject([
      { state: 'pending', left: 1, detail: expect.stringContaining(id) },
    ]);
    await fb.api(`POST incidents/${id}/cancel`, { reason: 'Over.' });
    expect(statesOf(await fb.api(`POST purges/${receipt.id}/passes`))).toEqual({ firebreak: 'gone' });
    const values = await fb.store.selectFrom('erasables').select('value').execute();
    expect(values.map(({ value }) => JSON.parse(value))).toEqual(
      expect.arrayContaining([
        'Called [erased], not c-10.',
        expect.objectContaining({ agent: 'bot', subject: '[erased]' }),
      ]),
    );
  });
}
