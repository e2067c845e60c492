import { InputError } from '../errors.ts';
import { covers, HaltScope, MAX_HALTED_TOOLS } from '../policy/halt.ts';
import type { LeaseStore, LeaseWriting } from './leases.ts';
import type { HaltTables } from './halt-tables.ts';

/** One holder's halt of one agent. The agent is halted while it has any. */
export interface Halt {
  /** An incident's id, or a person's name. */
  holder: string;
  scope: HaltScope;
  /** A replica that has acknowledged this epoch, or a later one, knows of the halt. */
  epoch: number;
  placedAt: number;
}

/** Adds a scope to what a holder halts. Nothing that was halted is let go. */
export async function placeHalt(
  tx: LeaseWriting,
  agent: string,
  holder: string,
  scope: HaltScope,
): Promise<void> {
  const earlier = await placedAs(tx, agent, holder, scope);
  if (earlier && covers(earlier, scope)) return;
  const sum = Array.isArray(scope) ? [...new Set([earlier ?? [], scope].flat())] : scope;
  if (Array.isArray(sum) && sum.length > MAX_HALTED_TOOLS)
    throw new InputError(
      `One holder can halt ${MAX_HALTED_TOOLS} tools by name. Halt a whole scope instead.`,
    );
  const halt = { scope: JSON.stringify(sum), epoch: await raiseEpoch(tx, agent), placed_at: Date.now() };
  await tx
    .insertInto('halts')
    .values({ agent, holder, kind: kindOf(scope), ...halt })
    .onConflict((conflict) => conflict.columns(['agent', 'holder', 'kind']).doUpdateSet(halt))
    .execute();
}

/** Releases all that a holder halts, or only one scope or some tools. Says whether anything was released. */
export async function releaseHalt(
  tx: LeaseWriting,
  agent: string,
  holder: string,
  only?: HaltScope,
): Promise<boolean> {
  const rows = (await rowsOf(tx, agent)).filter(
    (row) => row.holder === holder && (!only || row.kind === kindOf(only)),
  );
  let wasReleased = false;
  for (const row of rows) {
    const { scope } = haltOf(row);
    const key = { agent, holder, kind: row.kind };
    const left = Array.isArray(scope) && only ? scope.filter((tool) => !covers(only, [tool])) : [];
    if (left.length === scope.length) continue;
    wasReleased = true;
    // What is left keeps its epoch: a replica that knew of the longer list knows of this one.
    const change =
      left.length > 0
        ? tx
            .updateTable('halts')
            .set({ scope: JSON.stringify(left) })
            .where((eb) => eb.and(key))
        : tx.deleteFrom('halts').where((eb) => eb.and(key));
    await change.execute();
  }
  if (!wasReleased) return false;
  await raiseEpoch(tx, agent);
  if (!haltsEveryWrite((await readHalts(tx, agent)).map(({ scope }) => scope))) await noteFreed(tx, agent);
  return true;
}

/** The halts in force, oldest first. A holder's `all` stands for its narrower ones until it is released. */
export async function readHalts(leases: LeaseStore, agent: string): Promise<Halt[]> {
  const rows = await rowsOf(leases, agent);
  const haltingAll = new Set(rows.filter(({ kind }) => kind === 'all').map(({ holder }) => holder));
  return rows.filter(({ kind, holder }) => kind === 'all' || !haltingAll.has(holder)).map(haltOf);
}

export async function agentsHaltedBy(leases: LeaseStore, holder: string): Promise<string[]> {
  const rows = await leases
    .selectFrom('halts')
    .select('agent')
    .distinct()
    .where('holder', '=', holder)
    .execute();
  return rows.map(({ agent }) => agent);
}

export function haltsEveryWrite(scopes: readonly HaltScope[]): boolean {
  return scopes.some((scope) => covers(scope, 'writes'));
}

/** Every agent that has asked for a lease or been halted, with its epoch. */
export async function readEpochs(leases: LeaseStore): Promise<Map<string, number>> {
  const rows = await leases.selectFrom('agents').select(['name', 'epoch']).execute();
  return new Map(rows.map(({ name, epoch }) => [name, epoch]));
}

function rowsOf(leases: LeaseStore, agent: string): Promise<HaltTables['halts'][]> {
  return leases.selectFrom('halts').selectAll().where('agent', '=', agent).orderBy('epoch').execute();
}

function haltOf({ holder, scope, epoch, placed_at }: HaltTables['halts']): Halt {
  return { holder, scope: HaltScope.parse(JSON.parse(scope)), epoch, placedAt: placed_at };
}

function kindOf(scope: HaltScope): HaltTables['halts']['kind'] {
  return Array.isArray(scope) ? 'tools' : scope;
}

/** The holder's scope of the same kind as this one. */
async function placedAs(
  tx: LeaseWriting,
  agent: string,
  holder: string,
  scope: HaltScope,
): Promise<HaltScope | undefined> {
  const row = (await rowsOf(tx, agent)).find((one) => one.holder === holder && one.kind === kindOf(scope));
  return row && haltOf(row).scope;
}

/** A replica with a lease may hear of a release and write, and be cut off before it says so. */
async function noteFreed(tx: LeaseWriting, agent: string): Promise<void> {
  await tx
    .updateTable('replicas')
    .set({ halted_until: Date.now() })
    .where('agent', '=', agent)
    .where('ended_epoch', 'is', null)
    .where('halted_since', 'is not', null)
    .where('halted_until', 'is', null)
    .execute();
}

async function raiseEpoch(tx: LeaseWriting, agent: string): Promise<number> {
  const { epoch } = await tx
    .insertInto('agents')
    .values({ name: agent, epoch: 1, beat: 0 })
    .onConflict((conflict) =>
      conflict.column('name').doUpdateSet((eb) => ({ epoch: eb('agents.epoch', '+', 1) })),
    )
    .returning('epoch')
    .executeTakeFirstOrThrow();
  return epoch;
}
