import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { readIncident } from '../../src/incidents/incident.ts';
import { digest } from '../../src/digest.ts';
import { prove } from '../../src/proof.ts';
import { receipts } from '../../src/store/migrations/0011-receipts.ts';
import { openApp, statesOf } from '../store/app.ts';
import { withStores, writableStore } from './stores.ts';

const ADDED_COLUMNS = {
  purges: 'since until superseded_at running_until',
  purge_stores: 'read_at emptied_at due_at outside later uncovered unsearched basis',
};

test("an open incident's purge from before receipts had readings is read again, and keeps its acceptance", async () => {
  const [cache, blind] = [await writableStore(), await writableStore({ selectsBy: ['traces'] })];
  const fb = await openApp(withStores({ cache: cache.config, blind: blind.config }));
  const incident = await readIncident(fb.store, await fb.open({ agent: 'bot', subject: 'c-1' }));
  const id = `purge-${digest([incident.id, 'purge']).slice(0, 10)}`;

  const run = (statement: string) => sql.raw(statement).execute(fb.store);
  for (const [table, columns] of Object.entries(ADDED_COLUMNS))
    for (const column of columns.split(' ')) await run(`alter table ${table} drop column ${column}`);
  await run(`
    insert into purges values ('${id}', '${incident.id}', 'purge', 'ann', 'incident', 5, null, '[]', '[]', 6, null)`);
  await run(`
    insert into purge_stores values
      ('${id}', 'firebreak', 0, 'nothing-matched', 0, 0, '', 0, null, 'ann', null),
      ('${id}', 'cache', 1, 'gone', 2, 0, '', 1, 6, null, null)`);
  await receipts.up(fb.store);
  expect(await fb.api(`GET purges/${id}`)).toMatchObject({ readAt: 5, window: null, canReadAgain: false });

  cache.put('written since');
  const target = fb.services.plugins.action('purge-data').target.parse({
    selector: { subject: 'c-1', agent: 'bot', since: incident.windowStart, until: incident.openedAt },
    stores: ['firebreak', 'cache'].map((name) => ({ name, found: 0, detail: '' })),
    skipped: ['blind'],
    holds: [],
    outOfReach: [],
  });
  const args = fb.services.plugins.action('purge-data').args.parse({ agent: 'bot', subject: 'c-1' });
  const context = { ...fb.services, incident, stepId: 'purge', args };
  expect(await fb.services.plugins.action('purge-data').isOutdated(context, target)).toBe(false);
  expect(prove(await fb.services.plugins.action('purge-data').verify(context, target)).status).toBe(
    'partial',
  );
  const receipt = await fb.api(`GET purges/${id}`);
  expect(statesOf(receipt)).toEqual({ firebreak: 'nothing-matched', cache: 'gone', blind: 'partial' });
  expect([receipt.stores[0].acceptedBy, receipt.stores[1].found, cache.left()]).toEqual(['ann', 3, []]);
});
