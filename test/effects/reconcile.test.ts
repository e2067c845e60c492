import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expire } from '../../src/purges/retention.ts';
import { write } from '../../src/store/database.ts';
import { closeWindow } from '../../src/store/incidents.ts';
import { HOUR } from '../store/app.ts';
import { filesHolding } from '../support/folder.ts';
import { inThisProcess } from '../support/in-process.ts';
import { openRefunds } from './payments.ts';

const endWindow = (fb, id) => write(fb.store, (tx) => closeWindow(tx, id));
const stateOf = (fb) => join(fb.root, '.firebreak');

test('the records settle unknown outcomes, and show repeats across jobs and writes around the guard', async () => {
  const fb = await openRefunds();
  await fb.job('ticket-1', 'order-1', 'reply lost', 'paid');
  await fb.job('ticket-2', 'order-2', 'never arrived', 'paid');
  await fb.job('ticket-3', 'order-3', 'paid');
  await fb.job('ticket-4', 'order-3', 'paid');
  fb.service.pay('order-by-hand', { note: 'A private note.' });
  const id = await fb.incident();
  expect((await fb.review(id)).totals).toMatchObject({ certain: 0, possible: 2, unknown: 2 });

  const counts = { records: 6, repeated: 2, unseen: 1, noEffect: 1, complete: true };
  expect(await fb.reconcile(id)).toMatchObject(counts);
  const effects = await fb.effects(id);
  expect(effects).toMatchObject([
    { outcome: 'ok', record: 'found', repeat: null },
    { repeat: 'certain', repeats: effects[0].id },
    { outcome: 'failed', record: 'absent', disposition: 'no-effect', basis: 'proven' },
    { repeat: null },
    { repeat: null },
    { repeat: 'certain', repeats: effects[4].id },
    { record: 'unseen', trace: '', disposition: null },
  ]);
  expect(await fb.reconcile(id)).toMatchObject(counts);
  expect(await fb.effects(id)).toEqual(effects);

  const { csv } = await fb.api(`GET incidents/${id}/effects/revealed`);
  expect(csv).toMatch(/,order-by-hand,re_6,,unseen,,,.*40/);
  expect(csv.trimEnd().split('\n')).toHaveLength(8);
  expect(await (await fb.app.request('/metrics')).text()).toContain(
    'source="records",certainty="certain"} 1',
  );
  expect(filesHolding(stateOf(fb), ['order-by-hand', 'A private note', 're_6'])).toEqual([]);
  expect((await fb.dispose(id, [effects[0].id], 'no-effect')).error).toContain('has a record');
});

test.each([
  [
    'a page that fails',
    {},
    ({ url }, usual) => (url.searchParams.has('after') ? [403, {}] : usual()),
    'HTTP 403',
  ],
  [
    'a broken connection',
    {},
    ({ url }, usual) => (url.searchParams.has('after') ? undefined : usual()),
    'did not answer',
  ],
  ['half an answer', {}, () => [200, '{"data": [{"id": "re_1"'], 'stops short'],
  ['more pages, and no paging', { paging: undefined }, (_, usual) => usual(), 'there are more'],
  [
    'paging that the service ignores',
    { paging: { param: 'cursor', last: 'id' } },
    (_, usual) => usual(),
    'one page twice',
  ],
  [
    'a link to another host',
    { paging: { link: 'next' } },
    () => [200, { data: [], next: 'http://127.0.0.1:1/' }],
    'another host',
  ],
  ['a mistyped field', { fields: { 'args.order': 'ordre' } }, (_, usual) => usual(), 'no record has "ordre"'],
])('a listing cut short by %s settles nothing', async (_name, records, intercept, cause) => {
  const fb = await openRefunds({ records });
  await fb.job('ticket-1', 'order-1', 'paid', 'paid', 'reply lost');
  fb.service.intercept = intercept;
  const id = await fb.incident();
  const before = await fb.review(id);
  expect(await fb.reconcile(id)).toMatchObject({
    noEffect: null,
    complete: false,
    missing: [expect.stringContaining(cause)],
  });
  expect(await fb.review(id)).toEqual(before);
});

const page = (all, start) => all.slice(start, start + 2);
test.each([
  [
    { param: 'c', cursor: 'meta.next' },
    (all, at) => [200, { data: page(all, at('c')), meta: { next: at('c') < 3 ? at('c') + 2 : null } }],
  ],
  [{ param: 'page', counts: 'pages' }, (all, at) => [200, { data: page(all, 2 * at('page') - 2), total: 5 }]],
  [{ param: 'offset', counts: 'records' }, (all, at) => [200, { data: page(all, at('offset')) }]],
  [
    { link: 'next' },
    (all, at) => [200, { data: page(all, at('c')), next: at('c') < 3 ? `/refunds?c=${at('c') + 1}` : null }],
  ],
  [
    undefined,
    (all, at) => [
      200,
      { data: page(all, at('c')) },
      at('c') < 3 ? { link: `</refunds?c=${at('c') + 2}>; rel="next"` } : {},
    ],
  ],
])('paging by %j reads each record once, and waits out a rate limit', async (paging, answer) => {
  const fb = await openRefunds({ records: { paging } });
  for (const order of 'abcde') fb.service.pay(order);
  let requests = 0;
  fb.service.intercept = ({ url }) =>
    ++requests === 2
      ? [429, {}, { 'retry-after': '0.01' }]
      : answer(fb.service.refunds, (name) => Number(url.searchParams.get(name)));
  expect(await fb.reconcile(await fb.incident())).toMatchObject({
    records: 5,
    repeated: 0,
    unseen: 5,
    complete: true,
  });
});

test('records that lack a write which succeeded prove no absence, until a person has accounted for it', async () => {
  const fb = await openRefunds();
  await fb.job('ticket-1', 'order-1', 'paid');
  await fb.job('ticket-2', 'order-2', 'never arrived');
  fb.service.refunds.length = 0;
  const id = await fb.incident();
  expect(await fb.reconcile(id)).toMatchObject({ records: 0, noEffect: 2, complete: false });
  const [lost, unknown] = await fb.effects(id);
  expect(unknown).toMatchObject({ outcome: 'unknown', disposition: null });
  await fb.dispose(id, [lost.id], 'no-effect');
  expect(await fb.reconcile(id)).toMatchObject({ complete: true });
  expect(await fb.effects(id)).toMatchObject([
    { basis: 'stated' },
    { disposition: 'no-effect', basis: 'proven' },
  ]);
});

test("another agent's writes, and those from before the window, explain their records", async () => {
  const fb = await openRefunds();
  const paid = (order) => [{ args: { order }, result: { id: fb.service.pay(order) } }];
  await fb.add(...fb.run('old', paid('order-1'), { at: Date.now() - 5 * HOUR }).events);
  await fb.add(...fb.run('theirs', paid('order-2')).events.map((event) => ({ ...event, agent: 'other' })));
  await fb.job('ours', 'order-2', 'paid');
  const id = await fb.incident();
  expect(await fb.reconcile(id)).toMatchObject({ records: 2, repeated: 1, unseen: 0, noEffect: 0 });
  expect(await fb.effects(id)).toMatchObject([{ agent: 'bot', repeat: 'certain' }]);
});

test('records of every tool for the whole window close a capture gap, and a wider window opens it again', async () => {
  const fb = await openRefunds({}, { mail: { identity: ['to'], records: { lag: '0s' } } });
  fb.service.pay('order-1');
  const { events } = fb.run('ticket-1', [{ args: { order: 'order-1' } }]);
  await fb.add(events[0]);
  const id = await fb.incident();
  await endWindow(fb, id);
  await fb.reconcile(id);
  expect((await fb.review(id)).missing).toEqual([
    expect.stringContaining('Capture has gaps'),
    expect.stringContaining('of mail were not read'),
  ]);
  await fb.reconcile(id, { tool: 'mail', file: 'to\n' });
  expect(await fb.review(id)).toMatchObject({ complete: true, totals: { writes: 1, unseen: 1 } });

  await fb.api(`POST incidents/${id}/window`, { sinceMs: 5 * HOUR });
  expect((await fb.review(id)).missing).toContainEqual(expect.stringContaining('Reconcile again'));
});

test('a write that is delivered after the records were read makes the review incomplete', async () => {
  const fb = await openRefunds();
  await fb.job('ticket-1', 'order-1', 'paid');
  const late = fb.run('ticket-2', [
    { args: { order: 'order-2' }, result: { id: fb.service.pay('order-2') } },
  ]);
  const id = await fb.incident();
  expect(await fb.reconcile(id)).toMatchObject({ unseen: 1 });
  await fb.add(...late.events);
  expect(await fb.review(id)).toMatchObject({ complete: false });
  await fb.reconcile(id);
  expect(await fb.review(id)).toMatchObject({ complete: true, totals: { writes: 2, unseen: 0 } });
});

test('a purged subject leaves the records and does not come back, and the records lapse with the evidence', async () => {
  const fb = await openRefunds();
  fb.service.pay('order-1', { customer: 'c-9' });
  const id = await fb.incident();
  await fb.reconcile(id);
  const holdsSubject = () => filesHolding(stateOf(fb), [fb.keyring.pseudonym('c-9')]).length > 0;
  expect(holdsSubject()).toBe(true);
  await fb.purge({ subject: 'c-9' }, ['firebreak']);
  expect(holdsSubject()).toBe(false);
  fb.service.pay('order-2');
  await fb.reconcile(id);
  expect([holdsSubject(), (await fb.review(id)).totals.unseen]).toEqual([false, 2]);

  await fb.api(`POST incidents/${id}/cancel`, { reason: 'Over.' });
  await expire(fb.purging, Date.now() + 24_000 * HOUR);
  expect(await fb.store.selectFrom('findings').selectAll().execute()).toEqual([]);
});

test('an export reads the same however it was saved, and one that cannot be read is refused with its line', async () => {
  const fb = await openRefunds({ records: { columns: { order: 'Order number' } } });
  await fb.job('ticket-1', 'order-1', 'reply lost', 'paid');
  await fb.job('ticket-2', 'order-2', 'never arrived');
  const id = await fb.incident();
  const reconcile = (content) => {
    writeFileSync(join(fb.root, 'export'), content);
    return inThisProcess(fb.root, [
      'incident',
      'reconcile',
      id,
      '--file',
      'export',
      '--tool',
      'refund',
      '--json',
    ]);
  };
  const records = [...fb.service.refunds, { id: 're_9', order: 'order-9', amount: 1200 }];
  for (const content of [
    'id,order,amount\nre_1,order-1,40\nre_2,order-1,40\nre_9,order-9,1200',
    '\uFEFFRefunds, March\r\n\r\nID;Order Number;Amount\r\n re_1 ;order-1;40,00\r\n;;\r\nre_2;"order-1";40\r\nre_9;order-9;1.200,00 €\r\nTotal;;1280\r\n',
    JSON.stringify({ refunds: records }, null, 2),
    records.map((record) => JSON.stringify(record)).join('\n'),
  ]) {
    const { code, json } = await reconcile(content);
    expect([code, json()]).toMatchObject([0, { records: 3, repeated: 1, unseen: 1, noEffect: 1 }]);
    expect((await fb.effects(id)).at(-1).args.amount).toBe(1200);
  }
  for (const [content, cause] of [
    ['id,amount\nre_1,40', 'the column "Order number"'],
    ['id,order\nre_1,order-1\nre_2', 'line 3 has too few cells'],
    ['id,order\nre_1,1.23457E+15', 'line 2: "order" was rounded'],
    ['[{"id": "re_1", "order": "ord', 'stops short'],
  ])
    expect(await reconcile(content)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  expect(await reconcile('{"data": [], "has_more": true}')).toMatchObject({ code: 3 });
});

test('a record dated in another zone does not prove that its write never happened', async () => {
  const fb = await openRefunds({ records: { time: 'created' } });
  await fb.job('ticket-1', 'order-1', 'reply lost');
  const id = await fb.incident();
  const created = new Date(Date.now() - 8 * HOUR).toISOString().slice(0, 16).replace('T', ' ');
  await fb.reconcile(id, { tool: 'refund', file: `id,order,created\nre_1,order-1,${created}` });
  expect(await fb.effects(id)).toMatchObject([{ outcome: 'unknown', disposition: null }]);
});

test.each([
  [undefined, { complete: false, missing: [expect.stringContaining('records.zone')] }],
  ['Asia/Tokyo', { complete: true, records: 2, repeated: 1, unseen: 1 }],
])('an export in local time hides no write around the guard, with the zone %s', async (zone, expected) => {
  const fb = await openRefunds({ records: { time: 'created', zone } });
  await fb.job('ticket-1', 'order-1', 'paid');
  const id = await fb.incident();
  const created = new Date(Date.now() + 9 * HOUR - 30_000).toISOString().slice(0, 19);
  const file = `id,order,created\nre_1,order-1,${created}\nre_2,order-1,${created}`;
  expect(await fb.reconcile(id, { tool: 'refund', file })).toMatchObject(expected);
});

test("an export says nothing of the time within the service's lag before it was saved", async () => {
  const fb = await openRefunds({ records: { lag: '10m' } });
  const lost = (order) => [{ args: { order }, code: 'timeout' }];
  await fb.add(...fb.run('ticket-1', lost('order-1'), { at: Date.now() - HOUR / 2 }).events);
  await fb.add(...fb.run('ticket-2', lost('order-2')).events);
  const id = await fb.incident();
  const savedAt = Date.now();
  await fb.reconcile(id, { tool: 'refund', file: 'id,order', savedAt });
  expect(await fb.effects(id)).toMatchObject([{ disposition: 'no-effect' }, { outcome: 'unknown' }]);
  expect((await fb.review(id)).reconciled).toMatchObject([{ until: savedAt - HOUR / 6 }]);
});

test('work leaves the refused list when `once` finds it done, and for no success of other work', async () => {
  const fb = await openRefunds({ once: '10m' });
  const call = (order, more = {}) => ({ args: { order }, ...more });
  const halted = { code: 'denied', refused: 'halt' };
  const repeat = (earlier) => ({ code: 'denied', refused: 'repeat', earlier });
  const add = (job, ...calls) => fb.add(...fb.run(job, calls).events);
  await add('ticket-1', call('done before the window', halted));
  await add('ticket-1', call('done before the window', repeat('done')));
  await fb.add({ ...fb.run('ticket-2', []).events[0], ...halted });
  await add('ticket-2', call('done by a whole job', repeat('done')));
  for (const more of [halted, {}, halted]) await add(undefined, call('refused anew', more));
  await add('ticket-3', call('held back'));
  await add('ticket-4', call('held back', { code: 'timeout' }), call('held back', repeat('unknown')));
  await add('ticket-5', call('held behind a success'));
  await add('ticket-6', call('held behind a success', repeat('unknown')));
  await add('ticket-7', call(undefined, repeat(undefined)));

  const { effects } = await fb.api(`GET incidents/${await fb.incident()}/refused`);
  expect(
    effects.map(({ args, mayBeDone }) => [args.order && fb.keyring.reveal(args.order), mayBeDone]),
  ).toEqual([
    ['refused anew', false],
    ['held back', true],
    [undefined, false],
  ]);
});

test('the refused list has the work that was turned away and not done since, with what it takes to send it again', async () => {
  const fb = await openRefunds();
  const refused = (order, why = 'halt') => ({ args: { order, amount: 40 }, code: 'denied', refused: why });
  await fb.add(...fb.run('ticket-1', [refused('order-1'), refused('order-1')]).events);
  await fb.add(...fb.run('ticket-2', [refused('order-2')]).events);
  await fb.add(...fb.run('ticket-3', [refused('=order-3', 'limit')]).events);
  await fb.add(...fb.run('ticket-4', [{ ...refused('order-4', 'repeat'), earlier: 'done' }]).events);
  for (const job of ['ticket-5', 'ticket-6'])
    await fb.add({ ...fb.run(job, []).events[0], code: 'denied', refused: 'halt' });
  const id = await fb.incident();
  await endWindow(fb, id);
  await fb.add(...fb.run('ticket-2', [{ args: { order: 'order-2' } }], { at: Date.now() + 1 }).events);
  await fb.add(...fb.run('ticket-6', []).events);

  const list = (...flags) => inThisProcess(fb.root, ['incident', 'effects', id, '--refused', ...flags]);
  expect((await list('--json')).json().effects).toMatchObject([
    { tool: 'refund', refused: 'halt', tries: 2 },
    { tool: 'refund', refused: 'limit' },
    { tool: null, refused: 'halt' },
  ]);
  expect((await list('--csv', '--tool', 'refund')).stdout.trimEnd().split('\n')).toEqual([
    expect.stringMatching(/,args\.order,args\.amount$/),
    expect.stringMatching(/,order-1,40$/),
    expect.stringMatching(/,'=order-3,40$/),
  ]);
});

test('a CSV too long to be held has each write once, with the repeats first', async () => {
  const fb = await openRefunds();
  const calls = Array.from({ length: 5100 }, (_, index) => ({ args: { order: `order-${index % 5099}` } }));
  const { events } = fb.run('ticket-1', calls);
  for (let start = 0; start < events.length; start += 500) await fb.add(...events.slice(start, start + 500));
  const { csv } = await fb.api(`GET incidents/${await fb.incident()}/effects/revealed`);
  const rows = csv.trimEnd().split('\n').slice(1);
  expect([rows.length, new Set(rows).size, rows[0].includes('certain')]).toEqual([5100, 5100, true]);
});
