import { copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ClaimDesk } from '../../../src/claims/desk.ts';
import { settleWrites } from '../../../src/claims/settle.ts';
import { Guard } from '../../../src/guard/guard.ts';
import { Keyring } from '../../../src/policy/keyring.ts';
import { backUp } from '../../../src/store/backup.ts';
import { deleteExpiredClaims } from '../../../src/store/claim-lifetime.ts';
import { write } from '../../../src/store/database.ts';
import { restore } from '../../../src/store/restore.ts';
import { readEvents } from '../../../src/store/traces.ts';
import { endOf, openShop, throwing } from '../../claims/shop.ts';
import { filesHolding, folderWith } from '../../support/folder.ts';
import { PATIENCE } from '../../support/server.ts';
import { HOUR, type NewDatabase } from '../app.ts';

const ORDER = { order: 'order-1', customer: 'customer-1' };

export function claimSuite(newDatabase: NewDatabase) {
  test('replicas that race make each write once, and fill a limit exactly', async () => {
    const { replica, ledger, leases } = await openShop(await newDatabase());
    const orders = Array.from({ length: 6 }, (_, n) => `o-${n}`);
    await Promise.all(
      [replica(), replica(), replica()].flatMap(({ call }, job) =>
        orders.flatMap((order) => [call('refund', { order }, { job: `job-${job}` }), call('ping', {})]),
      ),
    );
    expect(ledger.toSorted()).toEqual([
      ...Array(7).fill('ping'),
      ...orders.map((order) => `refund ${order}`),
    ]);
    expect(await leases.selectFrom('trips').select('tool').execute()).toEqual([{ tool: 'ping' }]);
  });

  test('a write whose outcome is unknown is listed, and refused until a person settles it', async () => {
    const { replica, unsettled, settle, api, tokenFor } = await openShop(await newDatabase());
    const { call } = replica();
    for (const order of ['lost', 'made']) await call('refund', { order }, { after: throwing() });
    const listed = () => unsettled('?reveal=true');
    await expect
      .poll(async () => (await listed()).map(({ args }) => args?.order).toSorted(), PATIENCE)
      .toEqual(['lost', 'made']);
    const ids = Object.fromEntries((await listed()).map(({ id, args }) => [args.order, id]));
    expect(await api('GET agents/bot')).toMatchObject({ unsettledClaims: 2 });
    expect((await unsettled())[0].args.order).toMatch(/^ps_/);
    expect(await api('GET claims?reveal=true', {}, await tokenFor('viewer'))).toMatchObject({ status: 403 });

    expect(await settle(ids.lost, 'not-happened')).toMatchObject({ isLetGo: true });
    expect(await settle(ids.made, 'happened')).toMatchObject({ isLetGo: false });
    expect(await settle(ids.made, 'not-happened')).toMatchObject({ status: 409 });
    expect(await unsettled()).toEqual([]);
    expect([await call('refund', { order: 'lost' }), await call('refund', { order: 'made' })]).toEqual([
      'sent',
      'repeat done',
    ]);
    await settle(ids.made, 'undone');
    expect(await call('refund', { order: 'made' })).toBe('sent');
    expect((await api('GET audit?action=claims.undone')).entries).toMatchObject([{ object: ids.made }]);
  });

  test('a write whose pod died before it delivered anything is named by the next try at it', async () => {
    const { replica, unsettled, root, url, token, purge, leases, tokenFor, api } = await openShop(
      await newDatabase(),
    );
    const silent = new Guard(
      { agent: 'bot', project: root, server: { url, token }, onWarning() {} },
      () => {},
    );
    await endOf(silent.tool('refund', throwing())(ORDER));
    await silent.close();
    expect(await unsettled()).toMatchObject([{ args: null, retriedWith: null }]);

    const { call, guard } = replica();
    expect(await call('refund', ORDER)).toBe('repeat unknown');
    await guard.close();
    expect(await unsettled('?reveal=true')).toMatchObject([
      { args: null, retriedWith: { order: ORDER.order } },
    ]);
    expect(JSON.stringify(await api('GET claims', {}, await tokenFor('viewer')))).not.toContain(ORDER.order);
    await purge({ subject: ORDER.order });
    expect(await leases.selectFrom('claims').select('refused_try').execute()).toEqual([
      { refused_try: null },
    ]);
  });

  test('records settle a claim, but never let go of a write that is under way or known to be made', async () => {
    const { replica, store, leases, ledger } = await openShop(await newDatabase());
    const { call } = replica();
    let finish;
    const slow = call(
      'refund',
      { order: 'slow' },
      { after: () => new Promise((resolve) => (finish = resolve)) },
    );
    await call('refund', { order: 'lost' }, { after: throwing() });
    await call('refund', { order: 'made' });
    const writes = async () => (await readEvents(store, {})).filter(({ effect }) => effect === 'write');
    await expect.poll(async () => [(await writes()).length, ledger.length], PATIENCE).toEqual([3, 3]);
    await expect
      .poll(async () => settleWrites(leases, await writes(), 'not-happened', 'inc-1'), PATIENCE)
      .toBe(1);
    const ends = await Promise.all(['slow', 'lost', 'made'].map((order) => call('refund', { order })));
    expect(ends).toEqual(['repeat unknown', 'sent', 'repeat done']);
    finish();
    await slow;
  });

  test('a claim waits for no write to the record', async () => {
    const { store, claimDesk } = await openShop(await newDatabase());
    expect(await write(store, () => claimDesk.answer(messageFor('a')))).toEqual({});
  });

  test('a claim made under one pseudonym key holds after a rotation, and is deleted when it expires', async () => {
    const { leases } = await openShop(await newDatabase());
    const under = (...keys: string[]) => new ClaimDesk(leases, new Keyring(keys));
    await under('old').answer(messageFor('a'));
    await under('old').answer({
      ...messageFor('a'),
      claim: undefined,
      outcomes: [{ id: 'a'.repeat(24), tool: 'refund', outcome: 'done' }],
    });
    await deleteExpiredClaims(leases);
    expect(await under('new', 'old').answer(messageFor('b'))).toEqual({ refusal: 'repeat', earlier: 'done' });
    await deleteExpiredClaims(leases, Date.now() + HOUR);
    expect(await leases.selectFrom('claims').select('id').execute()).toEqual([]);
  });

  test("a purge erases its subject's claims and no other, in backups too, and no restore brings them back", async () => {
    const fb = await openShop(await newDatabase());
    const first = fb.replica();
    for (const given of [ORDER, { order: 'order-2' }]) await first.call('refund', given);
    await first.guard.close();
    const [file, offSite] = [join(folderWith(), 'backup.db'), join(folderWith(), 'copy.db')];
    await backUp(fb, 'admin', file);
    copyFileSync(file, offSite);
    const [{ identity }] = await fb.leases
      .selectFrom('claims')
      .select('identity')
      .where('subjects', 'like', '% % %')
      .execute();

    await fb.purge({ agent: 'bot' });
    expect(await fb.replica().call('refund', ORDER)).toBe('repeat done');
    expect((await fb.purge({ subject: ORDER.customer })).stores).toMatchObject([
      { state: 'gone' },
      { state: 'gone' },
    ]);
    expect(filesHolding(join(file, '..'), [identity])).toEqual([]);
    expect(JSON.stringify(await fb.leases.selectFrom('claims').selectAll().execute())).not.toContain(
      identity,
    );
    const named = [ORDER.order, ORDER.customer, fb.keyring.pseudonym(ORDER.customer)];
    const state = join(fb.root, '.firebreak');
    expect(existsSync(state) ? filesHolding(state, named) : []).toEqual([]);

    await restore(fb, offSite, { actor: 'admin', scratch: join(fb.root, 'scratch.db') });
    const { call } = fb.replica();
    expect([await call('refund', ORDER), await call('refund', { order: 'order-2' })]).toEqual([
      'sent',
      'repeat done',
    ]);
  });

  test('a restore gives a new store the claims, and undoes no settlement in an old one', async () => {
    const [lost, fresh] = [await openShop(await newDatabase()), await openShop(await newDatabase())];
    const first = lost.replica();
    await first.call('refund', { order: 'made' });
    await first.call('refund', { order: 'doubtful' }, { after: throwing() });
    await first.guard.close();
    const file = join(folderWith(), 'backup.db');
    expect(await backUp(lost, 'admin', file)).toMatchObject({ claims: 2 });
    await lost.settle((await lost.unsettled())[0].id, 'not-happened');

    const ends = [];
    for (const fb of [fresh, lost]) {
      await restore(fb, file, { actor: 'admin', scratch: join(fb.root, 'scratch.db') });
      const { call } = fb.replica();
      ends.push(await call('refund', { order: 'made' }), await call('refund', { order: 'doubtful' }));
    }
    expect(ends).toEqual(['repeat done', 'repeat unknown', 'repeat done', 'sent']);
  });
}

function messageFor(digit: string) {
  const once = { identity: '1'.repeat(64), forMs: HOUR, subjects: [], isObserved: false };
  return {
    agent: 'bot',
    replica: 'a',
    outcomes: [],
    claim: { id: digit.repeat(24), tool: 'refund', trace: '2'.repeat(16), once },
  };
}
