import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { filesHolding } from '../support/folder.ts';
import { compact, isCompacting } from '../../src/store/compact.ts';
import { call, openApp, statesOf } from './app.ts';
import { storeSuite } from './suites/index.ts';

storeSuite(async () => undefined);

const SUBJECT = 'customer-4711';

/** The subject's traces among many others, over enough commits that pages split and the log is reused. */
async function crowded(config = {}) {
  const fb = await openApp(config);
  const needles = [SUBJECT, fb.keyring.pseudonym(SUBJECT)];
  for (let commit = 0; commit < 10; commit++) {
    const ids = await fb.add(
      ...Array.from({ length: 100 }, (_, n) => call(n % 10 === 0 ? SUBJECT : `c-${n}`)),
    );
    needles.push(ids[0]);
  }
  return { ...fb, leftovers: () => filesHolding(fb.root, needles) };
}

test('no purged byte stays in any file, while the store is still open', async () => {
  const fb = await crowded();
  expect(fb.leftovers()).not.toEqual([]);
  expect((await fb.purge({ subject: SUBJECT })).stores).toMatchObject([{ state: 'gone', found: 100 }]);
  expect([fb.leftovers(), (await fb.traces()).size]).toEqual([[], 900]);
});

test("while another connection's read keeps the old pages, the store is pending and not gone", async () => {
  const fb = await crowded();
  const reader = new Sqlite(join(fb.root, '.firebreak/firebreak.db'));
  onTestFinished(() => void reader.close());
  reader.exec('begin; select count(*) from events');
  const receipt = await fb.purge({ subject: SUBJECT });
  expect(statesOf(receipt)).toEqual({ firebreak: 'pending' });
  reader.exec('commit');
  expect(statesOf(await fb.api(`POST purges/${receipt.id}/passes`))).toEqual({ firebreak: 'gone' });
  expect(fb.leftovers()).toEqual([]);
});

test('a purge rewrites the file while a replica is live, and leases and halts do not wait for the rewrite', async () => {
  const fb = await crowded({ agents: { bot: { leaseFor: '300ms' } } });
  await sql`create table ballast as select randomblob(6000000)`.execute(fb.store);
  const lease = () => fb.api('POST leases', { agent: 'bot', replica: 'a', epoch: null });
  await lease();
  expect(statesOf(await fb.purge({ subject: SUBJECT }))).toEqual({ firebreak: 'gone' });
  expect(fb.leftovers()).toEqual([]);

  const release = holdLock(fb.root);
  const rewriting = compact(fb.store);
  await fb.api('POST agents/bot/halt');
  expect([(await lease()).halts, isCompacting(fb.store)]).toEqual([['writes'], true]);
  release();
  expect(await rewriting).toBe(true);
});

test('a rewrite gives way to a new incident', async () => {
  const fb = await openApp();
  const release = holdLock(fb.root);
  const rewriting = compact(fb.store);
  const opening = fb.open({ agent: 'bot' });
  expect(await rewriting).toBe(false);
  release();
  expect(await opening).toMatch(/^inc-/);
});

function holdLock(root) {
  const other = new Sqlite(join(root, '.firebreak/firebreak.db'));
  onTestFinished(() => void other.close());
  other.exec('begin immediate');
  return () => other.exec('commit');
}

test('a full disk gives a clear error, acknowledges nothing that it lost, and heals with space', async () => {
  const fb = await openApp();
  const { rows } = await sql`pragma page_count`.execute(fb.store);
  await sql`pragma max_page_count = ${sql.lit(rows[0].page_count + 60)}`.execute(fb.store);
  const acknowledged = new Set();
  let answer;
  do {
    const events = Array.from({ length: 50 }, () => call('c-1'));
    answer = await fb.api('POST events', { agent: 'bot', events });
    if (answer.status === 200) for (const { trace_id } of events) acknowledged.add(trace_id);
  } while (answer.status === 200);
  expect(answer).toEqual({ status: 503, error: expect.stringContaining('disk is full') });
  expect([acknowledged.size > 0, await fb.traces()]).toEqual([true, acknowledged]);
  expect(await fb.api('GET /healthz')).toEqual({
    status: 503,
    error: expect.stringContaining('disk is full'),
  });
  expect(await (await fb.app.request('/metrics')).text()).toContain('firebreak_store_up 0');
  await sql`pragma max_page_count = 100000`.execute(fb.store);
  await fb.add(...Array.from({ length: 50 }, () => call('c-1')));
});
