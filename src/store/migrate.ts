import { type Kysely, type Migration, Migrator } from 'kysely';
import { InputError } from '../errors.ts';
import { access } from './migrations/0001-access.ts';
import { traces } from './migrations/0002-traces.ts';
import { halts } from './migrations/0003-halts.ts';
import { incidents } from './migrations/0004-incidents.ts';
import { cases } from './migrations/0005-cases.ts';
import { sessions } from './migrations/0006-sessions.ts';
import { governance } from './migrations/0007-governance.ts';
import { proofs } from './migrations/0008-proofs.ts';
import { replicas } from './migrations/0009-replicas.ts';
import { writes } from './migrations/0010-writes.ts';
import { receipts } from './migrations/0011-receipts.ts';
import { lane } from './migrations/0012-lane.ts';
import { workflows } from './migrations/0013-workflows.ts';
import { doneWrites } from './migrations/0014-done-writes.ts';
import { claims } from './migrations/0015-claims.ts';
import { reconcile } from './migrations/0016-reconcile.ts';
import { forConsole } from './migrations/0017-console.ts';
import { quickClaims } from './migrations/0018-quick-claims.ts';

export type Migrations = Record<string, Migration>;

/** The store's format version is the last of these. Once released, a migration never changes. */
export const MIGRATIONS: Migrations = {
  '0001-access': access,
  '0002-traces': traces,
  '0003-halts': halts,
  '0004-incidents': incidents,
  '0005-cases': cases,
  '0006-sessions': sessions,
  '0007-governance': governance,
  '0008-proofs': proofs,
  '0009-replicas': replicas,
  '0010-writes': writes,
  '0011-receipts': receipts,
  '0012-lane': lane,
  '0013-workflows': workflows,
  '0014-done-writes': doneWrites,
  '0015-claims': claims,
  '0016-reconcile': reconcile,
  '0017-console': forConsole,
  '0018-quick-claims': quickClaims,
};

/** Those that shape the tables of leases and halts, which on SQLite have a file of their own. */
export const LEASE_MIGRATIONS: Migrations = {
  '0003-halts': halts,
  '0009-replicas': replicas,
  '0012-lane': lane,
  '0015-claims': claims,
  '0018-quick-claims': quickClaims,
};

export async function migrate<Tables>(db: Kysely<Tables>, migrations: Migrations): Promise<void> {
  const migrator = new Migrator({ db, provider: { getMigrations: () => Promise.resolve(migrations) } });
  const { error } = await migrator.migrateToLatest();
  if (error instanceof Error && error.message.startsWith('corrupted migrations')) {
    throw new InputError('The store was written by a newer Firebreak. Upgrade this one to open it.');
  }
  if (error) throw error;
}
