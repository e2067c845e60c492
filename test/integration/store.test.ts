import { connect, createServer } from 'node:net';
import { sql } from 'kysely';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { listen } from '../../src/pods/listen.ts';
import { backUp } from '../../src/store/backup.ts';
import { writeClaims } from '../../src/store/claims.ts';
import { neverIdle } from '../../src/store/connection.ts';
import { openStore, write, writeEvents } from '../../src/store/database.ts';
import { restore } from '../../src/store/restore.ts';
import { call, openApp, projectWith } from '../store/app.ts';
import { claiming } from '../store/suites/claim-desks.ts';
import { storeSuite } from '../store/suites/index.ts';
import { firebreak } from '../support/cli.ts';
import { PATIENCE } from '../support/server.ts';
import { LOOPBACK } from './servers/daemon.ts';
import { startPgBouncer } from './servers/pgbouncer.ts';
import { query, startPostgres } from './servers/postgres.ts';

let postgres;
beforeAll(async () => void (postgres = await startPostgres()));
afterAll(() => postgres?.stop());

storeSuite(() => postgres.newDatabase());

/** A way to the database that can be cut, and mended. */
async function cuttable(database: string) {
  const url = new URL(database);
  const port = Number(url.port);
  const sockets = new Set();
  let isCut = false;
  const relay = createServer((near) => {
    if (isCut) return void near.destroy();
    const far = connect(port, LOOPBACK);
    for (const socket of [near, far]) sockets.add(socket.on('error', () => {}));
    near.pipe(far).pipe(near);
  });
  url.port = String(await listen(relay, LOOPBACK, 0));
  function cut(now = true) {
    isCut = now;
    if (now) for (const socket of sockets) socket.destroy();
  }
  onTestFinished(() => void (cut(), relay.close()));
  return { url: url.href, cut };
}

test('a database that drops out under load loses nothing that was acknowledged, and is used again', async () => {
  const { url, cut } = await cuttable(await postgres.newDatabase());
  const fb = await openApp({}, url);
  const events = Array.from({ length: 40 }, () => call('c-1'));
  const sending = events.map((event) => fb.api('POST events', { agent: 'bot', events: [event] }));
  await Promise.race(sending);
  cut();
  const answers = await Promise.all(sending);
  expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([200, 503]));
  expect(await fb.api('GET /healthz')).toEqual({
    status: 503,
    error: expect.stringContaining('did not answer'),
  });
  expect(await firebreak(fb.root, ['traces', 'list'])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('Check that PostgreSQL is up'),
  });

  cut(false);
  const stored = await fb.traces();
  expect(events.filter(({ trace_id }, n) => answers[n].status === 200 && !stored.has(trace_id))).toEqual([]);
  await fb.add(call('c-1'));
});

test('a wrong password is named as the cause, and is not shown', async () => {
  const url = new URL(await postgres.newDatabase());
  url.password = 'not-the-password';
  const { code, stderr } = await firebreak(projectWith({}, url.href), ['token', 'list']);
  expect([code, stderr]).toEqual([3, expect.stringContaining('refused the user, password or database')]);
  expect(stderr).not.toContain(url.password);
});

test('servers that start together on an empty database migrate it once', async () => {
  const url = await postgres.newDatabase();
  const stores = await Promise.all([1, 2, 3].map(() => openStore(url)));
  expect(await stores[0].selectFrom('audit_head').select('seq').execute()).toEqual([{ seq: 0 }]);
  await Promise.all(stores.map((store) => store.destroy()));
});

test('a backup moves a project from SQLite to PostgreSQL', async () => {
  const [from, to] = [await openApp(), await openApp({}, await postgres.newDatabase())];
  const traces = await from.add(call('c-1'), call('c-2'));
  const id = await from.open({ agent: 'bot' });
  const file = `${from.root}/moving.db`;
  await backUp(from, 'admin', file);
  await restore(to, file, { actor: 'admin', scratch: `${to.root}/scratch.db` });
  expect(await to.traces()).toEqual(new Set(traces));
  expect((await to.api(`GET incidents/${id}`)).steps).toEqual((await from.api(`GET incidents/${id}`)).steps);
});

test('a backup takes the leases from its one snapshot, and leaves no transaction to idle until it is cut off', async () => {
  const fb = await openApp({}, await postgres.newDatabase());
  await fb.api('POST leases', { agent: 'bot', replica: 'a', epoch: null });
  const second = vi.spyOn(fb.leases, 'transaction');
  expect(await backUp(fb, 'admin', `${fb.root}/backup.db`)).toMatchObject({ replicas: 1 });
  expect(second).not.toHaveBeenCalled();
});

test('the store works behind PgBouncer in transaction mode, and keeps its audit chain in order there', async () => {
  const pooler = await startPgBouncer(await postgres.newDatabase());
  onTestFinished(pooler.stop);
  const servers = await Promise.all([openApp({}, pooler.url), openApp({}, pooler.url)]);
  await Promise.all(
    Array.from({ length: 30 }, async (_, n) => {
      const fb = servers[n % 2];
      await fb.add(call(`c-${n % 3}`, { agent: n % 4 ? 'bot' : 'other' }));
      expect(await fb.api('POST leases', { agent: 'bot', replica: `r-${n}`, epoch: null })).toMatchObject({
        status: 200,
      });
      expect(await fb.api('GET traces?purpose=audit')).toMatchObject({ status: 200 });
    }),
  );
  const [one, other] = servers;
  await one.api('POST agents/bot/halt');
  expect((await other.api('GET agents/bot')).replicas).toHaveLength(30);
  expect((await other.purge({ subject: 'c-1' })).stores).toMatchObject([{ state: 'gone', found: 10 }]);
  expect((await one.api('GET audit?action=traces.read')).entries).toHaveLength(30);
  expect((await one.api('GET audit/verification')).problems).toEqual([]);
});

test('a claim that meets no other takes no transaction of several round trips', async () => {
  const { leases, claimDesk } = await openApp({}, await postgres.newDatabase());
  const transactions = vi.spyOn(leases, 'transaction');
  const [first, second] = [claiming('o-1'), claiming('o-2')];
  second.outcomes.push({ id: first.claim.id, tool: 'refund', outcome: 'done' });
  expect([await claimDesk.answer(first), await claimDesk.answer(second)]).toEqual([{}, {}]);
  expect(transactions).not.toHaveBeenCalled();
  expect(await claimDesk.answer(claiming('o-1'))).toEqual({ refusal: 'repeat', earlier: 'done' });
});

test.each([
  ['read committed', 'directly'],
  ['repeatable read', 'directly'],
  ['serializable', 'directly'],
  ['read committed', 'through PgBouncer'],
])('two servers that wait for one lock give an identity once, under %s and %s', async (isolation, way) => {
  const url = await postgres.newDatabase();
  const name = new URL(url).pathname.slice(1);
  await query(url, `alter database "${name}" set default_transaction_isolation = '${isolation}'`);
  const pooler = way === 'directly' ? undefined : await startPgBouncer(url);
  onTestFinished(() => pooler?.stop());
  const servers = [await openApp({}, pooler?.url ?? url), await openApp({}, pooler?.url ?? url)];
  const waiters = () => query(url, "select 1 from pg_locks where locktype = 'advisory' and not granted");
  const holder = await openApp({}, url);
  let answers: Promise<{ refusal?: string }[]>;
  await writeClaims(holder.leases, ['bot'], async () => {
    answers = Promise.all(servers.map(({ claimDesk }) => claimDesk.answer(claiming('o-1'))));
    await expect.poll(waiters, PATIENCE).toHaveLength(2);
  });
  expect(new Set((await answers).map(({ refusal }) => refusal))).toEqual(new Set([undefined, 'repeat']));
});

test('claims go on behind a pooler that keeps no prepared statements', async () => {
  const pooler = await startPgBouncer(await postgres.newDatabase());
  onTestFinished(pooler.stop);
  const servers = [await openApp({}, pooler.url), await openApp({}, pooler.url)];
  const refusals = [];
  for (let order = 0; order < 10; order++)
    for (const { claimDesk } of servers)
      refusals.push((await claimDesk.answer(claiming(`o-${order}`))).refusal);
  expect(refusals).toEqual(Array.from({ length: 10 }, () => [undefined, 'repeat']).flat());
});

test("a server that freezes with an agent's claims locked loses the lock", async () => {
  const url = await postgres.newDatabase();
  const [frozen, healthy] = [await openApp({}, url), await openApp({}, url)];
  neverIdle(frozen.leases);
  const stalled = writeClaims(frozen.leases, ['bot'], async (tx) => {
    const { rows } = await sql`show idle_in_transaction_session_timeout`.execute(tx);
    expect(rows).toEqual([{ idle_in_transaction_session_timeout: '2s' }]);
    expect(await healthy.claimDesk.answer(claiming('o-1'))).toEqual({});
  });
  await expect(stalled).rejects.toThrow('The store did not answer');
});

test('only what needs order waits for it', async () => {
  const url = await postgres.newDatabase();
  const [one, other] = [await openApp({}, url), await openApp({}, url)];
  const waiters = async () =>
    (await query(url, "select 1 from pg_locks where locktype = 'advisory' and not granted")).length;
  let waiting: Promise<unknown>;

  await write(one.store, async () => {
    waiting = other.add(call('c-1'));
    await expect.poll(waiters, PATIENCE).toBe(1);
    expect(await other.api('POST agents/bot/halt')).toMatchObject({ status: 200 });
    expect(await other.api('POST leases', { agent: 'bot', replica: 'a', epoch: null })).toMatchObject({
      halts: ['writes'],
    });
    expect(await other.api('GET traces?purpose=audit')).toMatchObject({ traces: [] });
  });
  await waiting;

  await writeEvents(one.store, ['bot'], async () => {
    await other.add(call('c-2', { agent: 'other' }));
    waiting = other.add(call('c-3'));
    await expect.poll(waiters, PATIENCE).toBe(1);
  });
  await waiting;
  expect((await one.traces()).size).toBe(3);
});
