import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readReversalsAgain } from '../../src/incidents/reversing/read-back.ts';
import { linesOf } from '../incidents/shared-server.ts';
import { HOUR, projectWith } from '../store/app.ts';
import { inThisProcess } from '../support/in-process.ts';
import { openRefunds, refundAt } from './payments.ts';

const states = async (fb, id) => (await fb.effects(id)).map(({ reversal }) => reversal?.state);
const isCancel = ({ method }) => method === 'POST';

test('each order is left paid exactly once, and a reversal that is only stated is shown apart', async () => {
  const fb = await openRefunds();
  await fb.job('ticket-1', 'order-1', 'reply lost', 'reply lost', 'paid');
  await fb.job('ticket-2', 'order-2', 'never arrived', 'paid');
  await fb.job('ticket-3', 'order-3', 'paid', 'paid');
  fb.service.pay('order-2');
  const id = await fb.incident();
  expect((await fb.plan(id, { repeats: true })).left).toMatchObject([
    { why: expect.stringContaining('Reconcile first') },
    {},
  ]);
  await fb.reconcile(id);
  await fb.dispose(id, [(await fb.effects(id))[6].id], 'reversed');
  const { stdout } = await inThisProcess(fb.root, ['incident', 'reverse', id, '--repeats', '--plan']);
  expect(stdout).toContain('Reverse 3 writes to refund: args.amount 120 in all.');
  expect(fb.service.cancels).toEqual([]);

  await fb.reverse(id);
  await fb.reverse(id);
  expect([fb.service.cancels.length, fb.service.standing()]).toEqual([
    3,
    ['order-1', 'order-2', 'order-3', 'order-3'],
  ]);
  expect((await fb.review(id)).totals.reversed).toEqual({ proven: 3, stated: 1, unverified: 0 });
  const report = JSON.stringify(await fb.api(`GET incidents/${id}/report`));
  for (const words of [
    '3 proven, 1 only stated',
    'stated by local-admin',
    'Nothing proves the reversal of 1 write',
  ])
    expect(report).toContain(words);

  await fb.reverse(id, { ids: [(await fb.effects(id))[6].id] });
  expect(fb.service.standing()).toEqual(['order-1', 'order-2', 'order-3']);
});

test.each([
  ['reversed by its id', (fb, id, first) => fb.reverse(id, { ids: [first.id] })],
  [
    'stated to be reversed',
    (fb, id, first) => ((fb.service.refunds[0].status = 'canceled'), fb.dispose(id, [first.id], 'reversed')),
  ],
  ['cancelled by hand, with no word to Firebreak', (fb) => (fb.service.refunds[0].status = 'canceled')],
  ['deleted by hand', (fb) => fb.service.refunds.shift()],
])('the last write of an identity stays when the first has been %s', async (_name, undoFirst) => {
  const fb = await openRefunds();
  await fb.job('ticket-1', 'order-1', 'paid', 'paid');
  const id = await fb.incident();
  await undoFirst(fb, id, (await fb.effects(id))[0]);
  await fb.reverse(id);
  expect(fb.service.standing()).toEqual(['order-1']);
});

test('a first write from before the window is the one that stays, and two incidents reverse its repeat once', async () => {
  const fb = await openRefunds();
  const call = { args: { order: 'order-1' }, result: { id: fb.service.pay('order-1') } };
  await fb.add(...fb.run('ticket-1', [call], { at: Date.now() - 5 * HOUR }).events);
  await fb.job('ticket-1', 'order-1', 'paid');
  const ids = [await fb.incident(), await fb.open({ agent: 'bot', subject: 'c-2' })];
  const runs = await Promise.all(ids.map((id) => fb.approve(id, { repeats: true })));
  await Promise.all([...runs, ...runs].filter(({ run }) => run).map(({ run }) => fb.work(run)));
  expect(fb.service.cancels).toEqual(['re_2']);
  for (const id of ids)
    expect(await fb.effects(id)).toMatchObject([{ disposition: 'reversed', basis: 'proven' }]);
});

test('a failure leaves the others going, only a proof makes `reversed`, and nothing in doubt is sent again unasked', async () => {
  const fb = await openRefunds();
  await fb.job('ticket-1', 'order-1', ...Array(6).fill('paid'));
  const fates = {
    re_2: () => [400, {}],
    re_3: () => [200, {}],
    re_4: (usual) => void usual(),
    re_5: () => [500, {}],
  };
  fb.service.intercept = (request, usual) =>
    ((isCancel(request) && fates[request.url.pathname.split('/')[2]]) || ((go) => go()))(usual);
  const id = await fb.incident();
  await fb.reverse(id);
  expect(await states(fb, id)).toEqual([undefined, 'failed', 'refuted', 'proven', 'unknown', 'proven']);
  expect((await fb.review(id)).totals).toMatchObject({ undecided: 4, reversed: { proven: 2 } });

  fb.service.intercept = (_request, usual) => usual();
  fb.service.cancels.length = 0;
  await fb.reverse(id);
  expect(fb.service.cancels).toEqual(['re_2']);
  fb.service.refunds[2].status = 'canceled';
  await fb.reverse(id, { repeats: true, again: true });
  expect([fb.service.cancels, fb.service.standing()]).toEqual([['re_2', 're_5'], ['order-1']]);

  fb.service.refunds[5].status = 'paid';
  await readReversalsAgain(fb.services, id);
  expect((await fb.effects(id))[5]).toMatchObject({ disposition: null, reversal: { state: 'refuted' } });
});

test('a reversed write stays reversed when the service drops it from its list', async () => {
  const fb = await openRefunds({ records: { ignore: { status: 'canceled' } } });
  await fb.job('ticket-1', 'order-1', 'paid', 'reply lost');
  fb.service.pay('order-1');
  const id = await fb.incident();
  await fb.reconcile(id);
  await fb.reverse(id);
  expect(await fb.reconcile(id)).toMatchObject({
    records: 1,
    repeated: 0,
    unseen: 0,
    noEffect: 0,
    complete: true,
  });
  expect((await fb.effects(id)).map(({ disposition }) => disposition)).toEqual([
    null,
    'reversed',
    'reversed',
  ]);
});

test('only the owner approves, and only the plan that was shown', async () => {
  const fb = await openRefunds();
  await fb.job('ticket-1', 'order-1', 'paid', 'paid');
  const { id } = await fb.api('POST incidents', { runbook: 'repeated-writes', inputs: { agent: 'bot' } });
  const selection = { repeats: true };
  expect(await fb.approve(id, selection, await fb.tokenFor('responder', 'security-lead'))).toMatchObject({
    status: 403,
  });
  const { digest } = await fb.plan(id, selection);
  await fb.job('ticket-1', 'order-1', 'paid');
  expect(
    await fb.api(`POST incidents/${id}/reversals`, { ...selection, plan: digest, reason: 'Twice.' }),
  ).toMatchObject({ status: 409 });

  const { run } = await fb.approve(id, selection, await fb.tokenFor('responder'));
  await fb.api(`POST incidents/${id}/cancel`, { reason: 'A false alarm.' });
  await fb.work(run);
  expect(fb.service.cancels).toEqual([]);
});

test('a reversal that could not be told from that of the write which stays is not sent', async () => {
  const fb = await openRefunds({ reverse: { verify: { url: 'http://127.0.0.1:1/orders/$(args.order)' } } });
  await fb.job('ticket-1', 'order-1', 'paid', 'paid');
  expect(await fb.plan(await fb.incident(), { repeats: true })).toMatchObject({
    reversals: [],
    left: [{ isOpen: true, why: expect.stringContaining('the same as for another write') }],
  });
});

test('a command reverses too, and a value stays one argument', async () => {
  const reverse = {
    url: undefined,
    run: ['sh', '-c', 'echo "$1" >> undone', 'sh', '$(result.id)'],
    verify: ['sh', '-c', 'grep -qxF "$1" undone', 'sh', '$(result.id)'],
  };
  const fb = await openRefunds({ reverse });
  writeFileSync(join(fb.root, 'undone'), '');
  const calls = ['re_1', 're 2; $(id)'].map((id) => ({ args: { order: 'order-1' }, result: { id } }));
  await fb.add(...fb.run('ticket-1', calls).events);
  const id = await fb.incident();
  await fb.reverse(id);
  expect([linesOf(join(fb.root, 'undone')), await states(fb, id)]).toEqual([
    ['re 2; $(id)'],
    [undefined, 'proven'],
  ]);
});

test.each([
  [{ result: { id: 'pseudonym' } }, 'stored only as a pseudonym'],
  [{ reverse: { url: 'https://pay.example/$(result.di)' } }, 'Did you mean "result.id"'],
  [{ reverse: { url: 'https://$(args.order)/$(result.id)' } }, 'choose the host'],
  [{ reverse: { url: undefined, verify: undefined, run: ['sh', '-c', 'undo $(result.id)'] } }, 'as code'],
  [{ records: { fields: { 'result.id': 'id' } } }, 'where a record has args.order'],
  [{ records: { url: 'https://pay.example/?from=$(start)' } }, 'unknown reference, "start"'],
])('check refuses %j', async (changes, complaint) => {
  const root = projectWith({ tools: { refund: refundAt('https://pay.example', changes) } });
  expect(await inThisProcess(root, ['check'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(complaint),
  });
});
