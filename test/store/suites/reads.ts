import { expect, test } from 'vitest';
import { readIncident } from '../../../src/incidents/incident.ts';
import { takeEvidence } from '../../../src/incidents/take-evidence.ts';
import { sha256 } from '../../../src/digest.ts';
import { write } from '../../../src/store/database.ts';
import { deleteTraces } from '../../../src/store/events.ts';
import { readTraces } from '../../../src/store/traces.ts';
import { openShop } from '../../effects/shop.ts';
import { call, HOUR, type NewDatabase } from '../app.ts';

export function readsSuite(newDatabase: NewDatabase) {
  test('pages of traces have each trace once, newest first, with those of two agents and of one moment too', async () => {
    const fb = await openShop({}, await newDatabase());
    const now = Date.now();
    const calls = Array.from({ length: 12 }, (_, index) => call('c-1', { started_at: now - (index >> 2) }));
    const [{ trace_id }] = calls;
    await fb.add(...calls, call('c-1', { trace_id, agent: 'other', started_at: now - 10 }));

    const listed = [];
    for (let after = ''; after !== undefined;) {
      const { traces, next } = await fb.api(`GET traces?purpose=audit&limit=5${after}`);
      listed.push(...traces);
      after = next && `&after=${next}`;
    }
    expect(new Set(listed.map(({ id }) => id))).toEqual(new Set(calls.map((one) => one.trace_id)));
    expect(listed.map(({ startedAt }) => now - startedAt)).toEqual([0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 10]);
    expect(listed.at(-1)).toMatchObject({ id: trace_id, events: 2 });
    expect(await fb.api('GET traces?purpose=audit&after=last')).toMatchObject({ status: 400 });
  });

  test('a trace longer than a page, or than an hour, is read whole, reviewed and kept, and deleted with no row left', async () => {
    const fb = await openShop({}, await newDatabase());
    const loop = fb.run(
      'loop',
      Array.from({ length: 270 }, () => ({})),
    );
    const [slow, old] = ['slow', 'old'].map((job) => fb.run(job, [{}], { at: Date.now() - 50 * HOUR }));
    slow.events[1].started_at = Date.now() - 1000;
    await fb.add(...loop.begun.slice(-1), ...loop.events.slice(0, 100), ...slow.events, ...old.events);
    await fb.add(...loop.events.slice(100));

    const sizes = {};
    for await (const trace of readTraces(fb.store, { since: Date.now() - HOUR }))
      sizes[trace[0].trace_id] = trace.length;
    expect(sizes).toEqual({ [loop.id]: 271, [slow.id]: 2 });
    const id = await fb.incident();
    const { effects, ...page } = await fb.review(id, '?limit=2&offset=268');
    expect(page).toMatchObject({ next: 270, complete: true, totals: { writes: 271, certain: 269 } });
    expect(effects.map(({ repeat }) => repeat)).toEqual(['certain', null]);
    expect(await fb.counted()).toEqual({ certain: 269, possible: 0 });

    await takeEvidence(fb.services, await readIncident(fb.store, id), 'bot');
    const [{ bundle, hash }] = (await fb.api(`GET incidents/${id}/evidence`)).evidence;
    expect([sha256(bundle), JSON.parse(bundle).traces.flat().length]).toEqual([hash, 273]);

    const cut = fb.run('loop', [{}]);
    await fb.add(...cut.begun);
    await write(fb.store, (tx) => deleteTraces(tx, [loop.id, slow.id, old.id, cut.id]));
    for (const table of ['events', 'traces', 'open_writes'])
      expect(await fb.store.selectFrom(table).selectAll().execute()).toEqual([]);
  });
}
