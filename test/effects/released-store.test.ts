import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { Kysely, Migrator, SqliteDialect } from 'kysely';
import { expect, test } from 'vitest';
import { loadProject } from '../../src/config/project.ts';
import { loadKeyring } from '../../src/config/pseudonym-keys.ts';
import { readIncident } from '../../src/incidents/incident.ts';
import { sha256 } from '../../src/digest.ts';
import { prove } from '../../src/proof.ts';
import { access } from '../../src/store/migrations/0001-access.ts';
import { traces } from '../../src/store/migrations/0002-traces.ts';
import { halts } from '../../src/store/migrations/0003-halts.ts';
import { incidents } from '../../src/store/migrations/0004-incidents.ts';
import { cases } from '../../src/store/migrations/0005-cases.ts';
import { sessions } from '../../src/store/migrations/0006-sessions.ts';
import { governance } from '../../src/store/migrations/0007-governance.ts';
import { restore } from '../../src/store/restore.ts';
import { HOUR, projectWith } from '../store/app.ts';
import { openShop, runsOf, SHOP } from './shop.ts';

const ID = 'inc-0123456789';
const MIGRATIONS = Object.fromEntries(
  Object.entries({ access, traces, halts, incidents, cases, sessions, governance }).map(
    ([name, migration], index) => [`000${index + 1}-${name}`, migration],
  ),
);

/** Rows as they were before writes were indexed: a purged first write, a lost reply, a retry, and their bundle. */
async function writeReleased(file, keyring) {
  const db = new Kysely({ dialect: new SqliteDialect({ database: new Sqlite(file) }) });
  await new Migrator({ db, provider: { getMigrations: async () => MIGRATIONS } }).migrateToLatest();
  const run = runsOf(keyring);
  const runs = [run('job', [{}]), run('job', [{ code: 'timeout' }], { imported: true }), run('job', [{}])];
  const [purged, ...stored] = runs;
  const rowOf = (event) => ({
    trace_id: event.trace_id,
    span_id: event.span_id,
    agent: 'bot',
    body: JSON.stringify(event),
  });
  const events = stored.flatMap((one) => one.events);
  const insert = (table, values) => db.insertInto(table).values(values).execute();
  await insert(
    'events',
    events.map((event) => ({ ...rowOf(event), started_at: event.started_at, unfinished: 0, sensitivity: 1 })),
  );

  const [since, takenAt] = [Date.now() - HOUR, Date.now()];
  const steps = [{ id: 'keep', owner: 'on-call', action: 'preserve-evidence', with: { agent: 'bot' } }];
  await insert('erasables', { id: 'inputs', value: '{}' });
  await insert('incidents', {
    id: ID,
    state: 'open',
    runbook_name: 'old',
    runbook: JSON.stringify({ name: 'old', steps }),
    inputs_id: 'inputs',
    started_by: 'responder',
    window_start: since,
    opened_at: takenAt,
    revision: 0,
    revision_seen: 0,
  });
  await insert('kept_writes', { incident_id: ID, has_gap: 0, ...rowOf(purged.events[1]) });
  const held = runs.toSorted((a, b) => (a.id < b.id ? -1 : 1)).map((one) => one.events);
  const head = {
    version: 1,
    agent: 'bot',
    since,
    takenAt,
    releases: ['1'],
    promptVersions: [],
    credentials: [],
  };
  const bundle = JSON.stringify({ ...head, traces: held, missing: [] });
  await insert('evidence', { incident_id: ID, agent: 'bot', bundle, hash: sha256(bundle) });
  await db.destroy();
  return { bundle, purged, stored };
}

async function upgraded() {
  const root = projectWith(SHOP);
  mkdirSync(join(root, '.firebreak'));
  const keyring = loadKeyring(loadProject(root), { generate: false });
  const written = await writeReleased(join(root, '.firebreak/firebreak.db'), keyring);
  return { fb: await openShop({}, undefined, root), ...written };
}

async function restored() {
  const fb = await openShop();
  const file = join(fb.root, 'backup.db');
  const written = await writeReleased(file, fb.keyring);
  const backup = new Sqlite(file);
  backup.exec(
    `create table backup_info as select 1 as version, '${fb.keyring.pseudonym('backup')}' as probe`,
  );
  backup.close();
  await restore(fb, file, { actor: 'admin', scratch: join(fb.root, 'scratch.db') });
  return { fb, ...written };
}

test.each([
  ['store', upgraded],
  ['backup', restored],
])('a released %s keeps its writes and traces, and its bundle byte for byte', async (_name, open) => {
  const { fb, bundle, purged, stored } = await open();
  expect(await fb.review(ID)).toMatchObject({
    totals: { writes: 3, certain: 1, possible: 1 },
    complete: true,
  });
  expect((await fb.api('GET traces?purpose=audit')).traces).toMatchObject(
    stored.toReversed().map(({ id }) => ({ id, events: 2 })),
  );
  expect((await fb.api(`GET incidents/${ID}/evidence`)).evidence).toEqual([
    { agent: 'bot', bundle, hash: sha256(bundle) },
  ]);
  expect((await fb.api(`GET incidents/${ID}/evidence/${purged.id}`)).events).toHaveLength(2);
  const context = { ...fb.services, incident: await readIncident(fb.store, ID), args: { agent: 'bot' } };
  expect(prove(await fb.services.plugins.action('preserve-evidence').verify(context, null))).toMatchObject({
    status: 'holds',
  });
  await fb.add(...fb.run('job', [{}], { at: Date.now() }).events);
  expect(await fb.counted()).toEqual({ certain: 1, possible: 0 });
});
