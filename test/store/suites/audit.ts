import { expect, test } from 'vitest';
import { auditAlone } from '../../../src/store/audit.ts';
import { call, type NewDatabase, openApp } from '../app.ts';

export function auditSuite(newDatabase: NewDatabase) {
  async function withFiveEntries() {
    const fb = await openApp({}, await newDatabase());
    await Promise.all([1, 2, 3, 4, 5].map(() => auditAlone(fb.store, { actor: 'a', action: 'traces.read' })));
    return { ...fb, verify: async (query = '') => (await fb.api(`GET audit/verification${query}`)).problems };
  }

  test.each([
    ['actor', 'b'],
    ['at', 1],
    ['purpose', 'audit'],
    ['outcome', 'denied'],
  ])('an entry whose %s was edited is found', async (column, value) => {
    const { store, verify } = await withFiveEntries();
    expect(await verify()).toEqual([]);
    await store.updateTable('audit').set(column, value).where('seq', '=', 3).execute();
    expect(await verify()).toEqual([{ seq: 3, problem: 'edited', rows: 1 }]);
  });

  test.each([1, 3, 5])('missing entry %i of 5 is found, also after more are added', async (seq) => {
    const { store, verify } = await withFiveEntries();
    await store.deleteFrom('audit').where('seq', '=', seq).execute();
    expect(await verify()).toEqual([{ seq, problem: 'missing', rows: 1 }]);
    await auditAlone(store, { actor: 'a', action: 'traces.read' });
    expect(await verify()).toEqual([{ seq, problem: 'missing', rows: 1 }]);
  });

  test('a chain that was rebuilt whole is found by a head that was kept elsewhere', async () => {
    const { store, api, verify } = await withFiveEntries();
    const { head } = await api('GET audit/verification');
    await store.deleteFrom('audit').execute();
    await store.updateTable('audit_head').set({ seq: 0, hash: '' }).execute();
    for (let n = 0; n < 6; n++) await auditAlone(store, { actor: 'b', action: 'traces.read' });
    expect(await verify()).toEqual([]);
    expect(await verify(`?head=${head.seq}:${head.hash}`)).toEqual([
      { seq: 5, problem: 'rewritten', rows: 1 },
    ]);
  });

  test('reading and exporting are separate rights, each limited by class and each on record', async () => {
    const fb = await openApp({}, await newDatabase());
    const [plain, secret] = await fb.add(call('c-1'), call('c-1', { name: 'diagnosis' }));
    await fb.add(call('c-1', { trace_id: secret }));
    const [viewer, responder, agent] = [
      await fb.tokenFor('viewer'),
      await fb.tokenFor('responder'),
      await fb.tokenFor('agent', 'bot'),
    ];
    const ask = (line, token) => fb.api(`${line}?purpose=incident`, {}, token);

    expect((await ask('GET traces', viewer)).traces).toMatchObject([{ id: plain }]);
    expect(await ask('POST traces/diagnosis', viewer)).toMatchObject({ withheld: 1 });
    expect((await ask(`GET traces/${secret}`, viewer)).status).toBe(403);
    expect((await ask('POST traces/export', viewer)).status).toBe(403);
    expect((await ask(`GET traces/${secret}`, responder)).events).toHaveLength(2);
    expect(await ask('POST traces/export', responder)).toMatchObject({
      events: [{ trace_id: plain }],
      withheld: 1,
    });
    expect((await ask(`DELETE traces/${secret}`, agent)).status).toBe(403);
    expect((await fb.api(`GET traces/${plain}`, {}, responder)).status).toBe(400);

    const { entries } = await fb.api('GET audit?limit=7');
    expect(
      entries.map((row) => [row.actor, row.action, row.object, row.purpose, row.outcome].join(' ')),
    ).toEqual([
      'viewer traces.read internal incident allowed',
      'viewer traces.read internal incident allowed',
      'viewer traces.read restricted incident denied',
      'viewer traces.export public incident denied',
      'responder traces.read restricted incident allowed',
      'responder traces.export internal incident allowed',
      'bot traces.delete restricted incident denied',
    ]);
    const incident = await fb.open({ agent: 'bot' });
    expect((await ask(`GET incidents/${incident}/effects`, viewer)).status).toBe(403);
    expect((await ask(`GET incidents/${incident}/evidence`, responder)).status).toBe(403);
  });

  test('a purge is on record with its class and purpose, whether it is refused or carried out', async () => {
    const fb = await openApp({}, await newDatabase());
    const request = { selector: { traces: await fb.add(call('c-1', { name: 'diagnosis' })) } };
    await fb.api('POST purges?purpose=debugging', request, await fb.tokenFor('agent', 'bot'));
    await fb.api('POST purges?purpose=audit', request);
    expect((await fb.api('GET audit?action=traces.delete')).entries).toMatchObject([
      { object: 'restricted', purpose: 'debugging', outcome: 'denied' },
      { object: 'restricted', purpose: 'audit', outcome: 'allowed' },
    ]);
  });

  test('a read that cannot be put on record is not answered', async () => {
    const fb = await openApp({}, await newDatabase());
    const [id] = await fb.add(call('c-1'));
    await fb.store.schema.dropTable('audit').execute();
    expect(await fb.api(`GET traces/${id}?purpose=audit`)).toEqual({
      status: 500,
      error: expect.any(String),
    });
  });
}
