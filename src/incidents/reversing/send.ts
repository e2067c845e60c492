import { hostname } from 'node:os';
import { InputError, isExplained, safeMessage } from '../../errors.ts';
import { waitUntil } from '../../plugin/retries.ts';
import type { Observation } from '../../proof.ts';
import { write } from '../../store/database.ts';
import { statedGone } from '../../store/dispositions.ts';
import { lastClaimOf, moveReversal, readReversal, readReversals } from '../../store/reversals.ts';
import type { ReversalRow } from '../../store/review-tables.ts';
import { UNIT_MS } from '../../time.ts';
import { effectId, type KnownWrite, settledOutcome } from '../effect.ts';
import { readIncident, readIncidentRow } from '../incident.ts';
import type { Services } from '../services.ts';
import type { ApplyOptions } from '../steps/apply.ts';
import { WindowWrites } from '../window-writes.ts';
import { stands } from './choice.ts';
import { reverseOf, type Undoing, undoingOf } from './undoing.ts';

const KEEPER_GONE =
  'The write that was to stay no longer stands, so this one may be the last of its identity.';

/**
 * Sends a queued reversal, if it is still what was approved. Any number of workers may call it at once, and again
 * after a crash: the reversal is claimed in the store first.
 */
export async function sendReversal(
  services: Services,
  row: ReversalRow,
  options: ApplyOptions,
): Promise<void> {
  if (row.state !== 'queued') return;
  const { store } = services;
  const end = (state: ReversalRow['state'], proof: string): Promise<unknown> =>
    write(store, (tx) => moveReversal(tx, row, { state, proof, proof_at: Date.now() }));
  try {
    const perSecond = reverseOf(services, row.tool)?.perSecond ?? Infinity;
    await waitUntil(Math.min(await lastClaimOf(store, row.tool), Date.now()) + UNIT_MS.s / perSecond);
    const { undoing, keeper, kept } = await prepare(services, row);
    // Somebody may have undone it by hand. Only the first try at a write that was named goes ahead with no answer.
    const before = await undoing.verify().catch((error: unknown) => {
      if (row.attempts > 0 || keeper) throw error;
    });
    if (before?.status === 'holds') {
      await end('proven', `${before.detail} It was undone already, so nothing was sent.`);
      return;
    }
    // `verify` fails for a write that stands, and also for one that has been deleted. Two that stand read alike.
    if (kept && kept.detail !== before?.detail)
      throw new InputError(
        `The write that was to stay reads otherwise than its repeat, so one may be gone. Reconcile again. ${kept.detail}`,
      );
    const claimed = await claim(services, row, keeper);
    if (claimed) await carryOut(services, claimed, undoing, options);
  } catch (error) {
    if (!isExplained(error)) throw error;
    // An earlier attempt may have taken effect all the same.
    await end(
      row.attempts > 0 && row.outcome !== 'failed' ? 'unknown' : 'failed',
      `It was not sent. ${error.message}`,
    );
  }
}

/** @throws InputError or NoAnswerError if it must not be sent now. */
async function prepare(
  services: Services,
  { incident_id, tool, span, keeps, target }: ReversalRow,
): Promise<{ undoing: Undoing; keeper?: KnownWrite; kept?: Observation }> {
  const incident = await readIncident(services.store, incident_id);
  if (incident.state !== 'open') throw new InputError('Its incident has ended.');
  const writes = await (
    await WindowWrites.open(services, incident)
  ).at(tool, keeps === null ? [span] : [span, keeps]);
  const [own, keeper] = [writes.get(span), writes.get(keeps ?? '')];
  if (own?.target !== target || settledOutcome(own) !== 'ok' || own.finding === 'absent')
    throw new InputError('What is known of the write has changed since the plan. Plan again.');
  const undoing = undoingOf(services, incident, own);
  if (keeps === null) return { undoing };
  if (!keeper || !stands(keeper, await statedGone(services.store, [effectId(keeps)])))
    throw new InputError(KEEPER_GONE);
  const kept = await undoingOf(services, incident, keeper).verify();
  if (kept.status === 'holds')
    throw new InputError(
      `The write that was to stay, ${effectId(keeps)}, reads back as reversed. Mark it so, or mend \`verify\`.`,
    );
  return { undoing, keeper, kept };
}

function claim(
  { store }: Services,
  row: ReversalRow,
  keeper: KnownWrite | undefined,
): Promise<ReversalRow | undefined> {
  return write(store, async (tx) => {
    if ((await readIncidentRow(tx, row.incident_id)).state !== 'open')
      throw new InputError('Its incident has ended.');
    // Another run may have been approved meanwhile.
    const rivals = await readReversals(tx, keeper ? [keeper.target] : []);
    if ([...rivals.values()].some(({ state }) => state !== 'failed')) throw new InputError(KEEPER_GONE);
    return moveReversal(tx, row, {
      state: 'sent',
      attempts: row.attempts + 1,
      claimed_at: Date.now(),
      host: hostname(),
      worker_pid: process.pid,
      pid: null,
      outcome: null,
      ended_at: null,
      cause: null,
      proof: null,
    });
  });
}

async function carryOut(
  { store }: Services,
  claimed: ReversalRow,
  undoing: Undoing,
  { signal, checkpoint }: ApplyOptions,
): Promise<void> {
  // A second worker takes a command with no pid for one that never began, so that must stay true.
  async function recordProcess(pid: number): Promise<void> {
    if (!(await write(store, (tx) => moveReversal(tx, claimed, { pid }))))
      throw new InputError('Another worker took the reversal over.');
  }
  const ending = await undoing.apply({ signal, recordProcess }).then(
    () => ({ outcome: 'applied' }) as const,
    (error: unknown) =>
      ({ outcome: error instanceof InputError ? 'failed' : 'unknown', cause: safeMessage(error) }) as const,
  );
  await checkpoint?.('reverse');
  await write(store, async (tx) => {
    const row = await readReversal(tx, claimed.target);
    if (row.attempts === claimed.attempts) await moveReversal(tx, row, { ...ending, ended_at: Date.now() });
  });
}
