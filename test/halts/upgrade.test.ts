import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { Kysely, Migrator, SqliteDialect } from 'kysely';
import { expect, test } from 'vitest';
import { access } from '../../src/store/migrations/0001-access.ts';
import { traces } from '../../src/store/migrations/0002-traces.ts';
import { halts } from '../../src/store/migrations/0003-halts.ts';
import { HOUR, projectWith } from '../store/app.ts';
import { openDesk, START, stoppedClocks } from './desk.ts';

test('halts and replicas that were stored before scopes added up are read as they stood', async () => {
  stoppedClocks();
  const root = projectWith();
  mkdirSync(join(root, '.firebreak'));
  const database = new Sqlite(join(root, '.firebreak/firebreak.db'));
  const db = new Kysely({ dialect: new SqliteDialect({ database }) });
  const migrations = { '0001-access': access, '0002-traces': traces, '0003-halts': halts };
  await new Migrator({ db, provider: { getMigrations: async () => migrations } }).migrateToLatest();
  const placedAt = START - HOUR / 2;
  database.exec(`
    insert into agents values ('bot', 2);
    insert into halts values ('bot', 'a', '["refund"]', 1, ${placedAt}), ('bot', 'b', '"writes"', 2, ${placedAt});
    insert into replicas values
      ('bot', 'live', 2, ${START + 4000}, 'enforce', 'stop', 0, null, null, null),
      ('bot', 'lapsed-since', 0, ${placedAt + 1000}, 'enforce', 'stop', 0, null, null, null),
      ('bot', 'left-before', 0, ${placedAt - 1000}, 'enforce', 'stop', 0, null, null, ${placedAt - 1000})`);
  await db.destroy();

  const fb = await openDesk({}, undefined, root);
  const proof = { status: 'holds' };
  expect(await fb.api('GET agents/bot')).toMatchObject({
    halts: [
      { holder: 'a', scope: ['refund'], placedAt, proof },
      { holder: 'b', scope: 'writes', placedAt, proof },
    ],
    replicas: [
      { name: 'lapsed-since', standing: 'lapsed', isLive: false },
      { name: 'live', standing: 'acknowledged', isLive: true },
    ],
  });
  expect(await fb.pod('live').ask()).toMatchObject({ epoch: 2, halts: [['refund'], 'writes'] });
});
