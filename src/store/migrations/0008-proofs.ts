import type { Kysely, Migration } from 'kysely';

/** How a `restore-prompt` plan began before rollbacks had a table. */
const ROLLBACK_PLAN = /^Move ".*" of the prompt .* from version (\S+) to \S+\.$/;

export const proofs: Migration = {
  async up(db) {
    const addColumn = (table: string, name: string, type: 'bigint' | 'text'): Promise<void> =>
      db.schema.alterTable(table).addColumn(name, type).execute();
    await addColumn('steps', 'proof_at', 'bigint');
    await addColumn('steps', 'uncovered', 'text');
    await addColumn('steps', 'accepted', 'text');
    await addColumn('incidents', 'follows', 'text');
    await addColumn('notices', 'thread', 'text');
    await db
      .updateTable('steps')
      .set((eb) => ({ proof_at: eb.ref('ended_at') }))
      .execute();
    await db.schema.createIndex('incidents_by_follows').on('incidents').column('follows').execute();

    await db.schema
      .createTable('former_inputs')
      .addColumn('inputs_id', 'text', (c) => c.primaryKey())
      .addColumn('incident_id', 'text', (c) => c.notNull().references('incidents.id'))
      .execute();
    await db.schema
      .createTable('rollbacks')
      .addColumn('connector', 'text', (c) => c.notNull())
      .addColumn('prompt', 'text', (c) => c.notNull())
      .addColumn('withdrawn', 'text', (c) => c.notNull())
      .addColumn('incident_id', 'text', (c) => c.notNull().references('incidents.id'))
      .addColumn('restored', 'text', (c) => c.notNull())
      .addPrimaryKeyConstraint('rollbacks_key', ['connector', 'prompt', 'withdrawn', 'incident_id'])
      .execute();
    await recordEarlierRollbacks(db);
  },
};

interface Before {
  steps: { incident_id: string; id: string; plan_id: string };
  attempts: { incident_id: string; step_id: string };
  erasables: { id: string; value: string };
  rollbacks: Record<string, string>;
}

async function recordEarlierRollbacks(db: Kysely<Before>): Promise<void> {
  const applied = await db
    .selectFrom('steps')
    .innerJoin('attempts', (join) =>
      join.onRef('attempts.incident_id', '=', 'steps.incident_id').onRef('attempts.step_id', '=', 'steps.id'),
    )
    .innerJoin('erasables', 'erasables.id', 'steps.plan_id')
    .select(['steps.incident_id', 'value'])
    .where('value', 'like', '% of the prompt %')
    .execute();
  for (const { incident_id, value } of applied) {
    const { summary, target } = JSON.parse(value);
    const [, withdrawn] = ROLLBACK_PLAN.exec(summary) ?? [];
    if (withdrawn === undefined || withdrawn === target.version) continue;
    await db
      .insertInto('rollbacks')
      .values({
        connector: target.connector,
        prompt: target.name,
        withdrawn,
        restored: target.version,
        incident_id,
      })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}
