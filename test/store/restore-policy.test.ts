import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readIncident } from '../../src/incidents/incident.ts';
import { takeEvidence } from '../../src/incidents/take-evidence.ts';
import { backUp } from '../../src/store/backup.ts';
import { hashOf, readHeads } from '../../src/store/evidence.ts';
import { restore } from '../../src/store/restore.ts';
import { filesHolding } from '../support/folder.ts';
import { call, openApp } from './app.ts';

const tools = (args) => ({
  tools: { refund: { identity: ['customer'], args: { customer: 'pseudonym', ...args } } },
});

test('a field that the policy no longer allows comes back in no trace, case, bundle or kept write', async () => {
  const lost = await openApp(tools({ memo: { pattern: '[A-Z0-9]+' } }));
  const refund = (customer) => call(customer, { name: 'refund', seq: 0, args: { memo: 'KEEPME42' } });
  const [kept] = await lost.add(refund('c-1'), refund('c-2'));
  const id = await lost.open({ agent: 'bot' });
  await takeEvidence(lost.services, await readIncident(lost.store, id), 'bot');
  expect(await lost.api('POST cases', { traces: [kept], slice: 'complaint' })).toMatchObject({ status: 201 });
  await lost.purge({ subject: 'c-2' });
  const file = join(lost.root, 'backup.db');
  expect(await backUp(lost, 'admin', file)).toMatchObject({
    events: 1,
    cases: 1,
    kept_writes: 1,
    evidence: 3,
  });

  const restoreTo = async (fb) => restore(fb, file, { actor: 'admin', scratch: join(fb.root, 'scratch.db') });
  const same = await openApp(tools({ memo: { pattern: '[A-Z0-9]+' } }));
  expect(await restoreTo(same)).toMatchObject({ narrowedEvents: 0 });
  expect(await readHeads(same.store, id)).toEqual(await readHeads(lost.store, id));
  expect(filesHolding(same.root, ['KEEPME42'])).not.toEqual([]);

  const tighter = await openApp(tools({}));
  expect(await restoreTo(tighter)).toMatchObject({
    narrowedEvents: 1,
    rows: { events: 1, cases: 1, kept_writes: 1, evidence: 3 },
  });
  expect(filesHolding(tighter.root, ['KEEPME42'])).toEqual([]);
  expect((await tighter.api(`GET incidents/${id}/effects`)).effects).toHaveLength(2);
  const [head] = await readHeads(tighter.store, id);
  expect([await hashOf(tighter.store, head), head.bundle]).toEqual([
    head.hash,
    expect.stringContaining("today's policy"),
  ]);
});
