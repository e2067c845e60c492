import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { inBatches } from '../../src/batches.ts';
import { withoutPurged } from '../../src/purges/late-traces.ts';
import { BulkAdder } from '../../src/store/bulk-adder.ts';
import { write } from '../../src/store/database.ts';
import { addEvents } from '../../src/store/events.ts';
import { openShop } from '../effects/shop.ts';

/** Traces of three events, so that batches end inside them. */
const runsOf = (fb) =>
  Array.from({ length: 1500 }, (_, n) => fb.run(`job-${n % 1400}`, [{ tool: 'lookup' }, {}], { at: n }));
const ordinarily = (fb, events) =>
  write(fb.store, async (tx) => addEvents(tx, await withoutPurged(tx, fb.purging, events)));

/** Gives the events that went the ordinary way. */
async function inBulk(fb, events) {
  const ordinary = [];
  const adder = new BulkAdder(fb.store, (some) => (ordinary.push(...some), ordinarily(fb, some)));
  try {
    for (const batch of inBatches(events, 1000)) await adder.add(batch);
  } finally {
    await adder.end();
  }
  return ordinary;
}

async function rowsOf({ store }) {
  return [
    await store.selectFrom('events').selectAll().orderBy('trace_id').orderBy('span_id').execute(),
    await store.selectFrom('traces').selectAll().orderBy('id').execute(),
  ];
}

test('the thread stores the rows that the ordinary way does, with late ends and repeated spans among them', async () => {
  const [one, other] = [await openShop(), await openShop()];
  const runs = runsOf(one);
  const events = runs.flatMap((run, n) => (n % 50 === 0 ? run.begun : run.events));
  events.splice(3999, 0, ...runs[50].events, ...runs[800].events, ...runs[801].events, ...runs[1400].events);
  const ordinary = await inBulk(one, events);
  for (const batch of inBatches(events, 999)) await ordinarily(other, batch);
  expect(await rowsOf(one)).toEqual(await rowsOf(other));
  expect(ordinary.length).toBeLessThan(2100);
});

test('a purged trace stays out', async () => {
  const fb = await openShop();
  const runs = runsOf(fb);
  await fb.add(...runs[1200].events);
  await fb.purge({ traces: [runs[1200].id] });
  await inBulk(
    fb,
    runs.flatMap(({ events }) => events),
  );
  const stored = await fb.traces();
  expect([stored.size, stored.has(runs[1200].id)]).toEqual([1499, false]);
});

test('a batch on which the thread fails gives its error, and the earlier ones stay', async () => {
  const fb = await openShop();
  const runs = runsOf(fb);
  await sql`create trigger refuse before insert on events when new.trace_id = ${sql.lit(runs[1100].id)}
    begin select raise(abort, 'refused'); end`.execute(fb.store);
  await expect(
    inBulk(
      fb,
      runs.flatMap(({ events }) => events),
    ),
  ).rejects.toThrow('refused');
  const stored = await fb.traces();
  expect(runs.slice(0, 999).filter(({ id }) => !stored.has(id))).toEqual([]);
});
