import { Hono } from 'hono';
import { expect, onTestFinished, test, vi } from 'vitest';
import { reviewOf } from '../../src/incidents/effects.ts';
import { readIncident } from '../../src/incidents/incident.ts';
import { takeEvidence } from '../../src/incidents/take-evidence.ts';
import { LOCAL_ADMIN } from '../../src/roles.ts';
import { whenReady } from '../../src/server/pieces.ts';
import { connectionOf } from '../../src/store/connection.ts';
import { openShop } from '../effects/shop.ts';
import { HOUR } from '../store/app.ts';

async function addJobs(fb, name, jobs, options?) {
  const runs = Array.from({ length: jobs }, (_, n) =>
    fb.run(`${name}-${n}`, [{ args: { order: `${name}-${n}` } }], {
      at: Date.now() - 60_000 + n,
      ...options,
    }),
  );
  for (let first = 0; first < jobs; first += 400)
    await fb.add(...runs.slice(first, first + 400).flatMap(({ events }) => events));
}

/** Each query that the store answers from now on, with its plan and the number of its rows. */
function queriesOf(store) {
  const { sqlite } = connectionOf(store);
  const prepare = sqlite.prepare.bind(sqlite);
  const queries = [];
  const spy = vi.spyOn(sqlite, 'prepare').mockImplementation((text) => {
    const statement = prepare(text);
    const all = statement.all.bind(statement);
    statement.all = (values) => {
      const rows = all(values);
      const plan = prepare(`explain query plan ${text}`).all(values);
      queries.push({ text, rows: rows.length, plan: plan.map(({ detail }) => detail) });
      return rows;
    };
    return statement;
  });
  onTestFinished(() => spy.mockRestore());
  return queries;
}

test("a page of traces and an hour's effects read no more rows when the store holds more", async () => {
  const fb = await openShop();
  await addJobs(fb, 'new', 30);
  const id = await fb.incident();
  const queries = queriesOf(fb.store);
  async function read() {
    queries.length = 0;
    expect((await fb.api('GET traces?purpose=audit&limit=5')).traces).toHaveLength(5);
    expect((await fb.review(id)).totals.writes).toBe(30);
    return queries.filter(({ text }) => /from "(events|traces)"/.test(text));
  }
  const rowsOf = (some) => some.reduce((sum, { rows }) => sum + rows, 0);

  await addJobs(fb, 'old', 10, { at: Date.now() - 100 * HOUR });
  const few = rowsOf(await read());
  await addJobs(fb, 'older', 300, { at: Date.now() - 200 * HOUR });
  const many = await read();
  expect([rowsOf(many), few > 30]).toEqual([few, true]);
  // The list begins at the end of its index, and stops at its limit.
  const scans = many.flatMap(({ plan }) => plan.filter((step) => /^SCAN (events|traces)/.test(step)));
  expect(scans).toEqual([expect.stringContaining('INDEX traces_by_time')]);
});

test('an export is paged, and it, the effects, their CSV and the evidence are sent in small pieces', async () => {
  const fb = await openShop();
  await addJobs(fb, 'job', 2600);
  const id = await fb.incident();
  await takeEvidence(fb.services, await readIncident(fb.store, id), 'bot');
  async function inPieces(path, init?) {
    const pieces = [];
    for await (const piece of (await fb.app.request(`/api/v1/${path}`, init, { caller: LOCAL_ADMIN })).body)
      pieces.push(piece);
    const whole = Buffer.concat(pieces);
    expect(Math.max(...pieces.map(({ length }) => length))).toBeLessThan(whole.length / 8);
    return JSON.parse(whole.toString());
  }

  const first = await inPieces('traces/export?purpose=audit', { method: 'POST', body: '{}' });
  const rest = await fb.api('POST traces/export?purpose=audit', { after: first.next });
  expect([first.events.length, rest.events.length, rest.next]).toEqual([5000, 200, undefined]);
  expect((await inPieces(`incidents/${id}/effects`)).effects).toHaveLength(2600);
  expect((await inPieces(`incidents/${id}/effects/revealed`)).csv.trim().split('\n')).toHaveLength(2601);
  expect(JSON.parse((await inPieces(`incidents/${id}/evidence`)).evidence[0].bundle).traces).toHaveLength(
    2600,
  );
});

test('replicas that ask together share one read of their token, and its revocation stops the next request', async () => {
  const fb = await openShop();
  const { id, token } = await fb.api('POST tokens', { name: 'bot', role: 'agent' });
  const queries = queriesOf(fb.store);
  const ask = async (n) =>
    (await fb.api('POST leases', { agent: 'bot', replica: `r-${n}`, epoch: null }, token)).status;
  expect(new Set(await Promise.all(Array.from({ length: 50 }, (_, n) => ask(n))))).toEqual(new Set([200]));
  expect(queries.filter(({ text }) => text.includes('from tokens'))).toHaveLength(1);
  await fb.api(`DELETE tokens/${id}`);
  expect(await ask(0)).toBe(401);
});

test('a slow answer sends blanks until it is ready, and is still JSON', async () => {
  let finish;
  const answer = await whenReady(new Promise((resolve) => (finish = resolve)), 1);
  const { body } = await new Hono().get('/', answer.send).request('/');
  let text = '';
  for await (const piece of body.pipeThrough(new TextDecoderStream()))
    if ((text += piece) === '   ') finish({ traces: 1 });
  expect([text.slice(0, 3), JSON.parse(text)]).toEqual(['   ', { traces: 1 }]);
});

test('a review that is asked for a few effects holds the first of the whole list, and counts them all', async () => {
  const fb = await openShop();
  await addJobs(fb, 'job', 20);
  await fb.add(...fb.run('unknown', [{ code: 'timeout' }], { at: Date.now() - 2000 }).events);
  await fb.add(...fb.run('twice', [{}, {}], { at: Date.now() - 1000 }).events);
  const incident = await readIncident(fb.store, await fb.incident());
  const all = await reviewOf(fb.services, incident);
  expect(all.effects.slice(0, 2)).toMatchObject([{ repeat: 'certain' }, { outcome: 'unknown' }]);
  for (const most of [0, 1, 4]) {
    const { effects, totals } = await reviewOf(fb.services, incident, { most });
    expect([effects, totals]).toEqual([all.effects.slice(0, most), all.totals]);
  }
});
