import { InputError, isExplained } from '../../errors.ts';
import { waitUntil } from '../../plugin/retries.ts';
import { write } from '../../store/database.ts';
import { moveReversal, readReversal, reversalsOf } from '../../store/reversals.ts';
import type { ReversalRow } from '../../store/review-tables.ts';
import { UNIT_MS } from '../../time.ts';
import { readIncident } from '../incident.ts';
import type { Services } from '../services.ts';
import { WindowWrites } from '../window-writes.ts';
import { nextState, type ReadBack } from './rules.ts';
import { actionFor, reverseOf, undoingOf } from './undoing.ts';

/** For a tool whose `reverse` has left the config since. */
const NO_PATIENCE = { idempotent: false, timeout: 0, provenWithin: 0 };
/** A reversal makes this many requests, so reading alone may go as much faster. */
const REQUESTS_PER_REVERSAL = 4;

/** Reads the proof of a sent reversal, and moves it as the rules say. */
export async function readBack(services: Services, row: ReversalRow): Promise<void> {
  if (row.state !== 'sent') return;
  const reverse = reverseOf(services, row.tool);
  const attempt = { pid: row.pid, host: row.host ?? '', workerPid: row.worker_pid ?? 0 };
  // Asked before verify, so that a command that ends between the two is not taken for undone.
  const trace = (reverse && actionFor(services, reverse).traceAttempt?.(attempt)) ?? 'may-be-running';
  const ageMs = Date.now() - (row.ended_at ?? row.claimed_at ?? 0);
  const next = nextState({
    ...(reverse ?? NO_PATIENCE),
    ...row,
    trace,
    ageMs,
    reading: await look(services, row),
  });
  if (!next) return;
  await write(services.store, async (tx) => {
    // The attempt's own worker may have been alive after all.
    const { pid, outcome } = await readReversal(tx, row.target);
    if (pid === row.pid && outcome === row.outcome)
      await moveReversal(tx, row, { ...next, proof_at: Date.now() });
  });
}

/** Reads the proof of each ended reversal of an incident again. One that gets no answer keeps its dated proof. */
export async function readReversalsAgain(services: Services, incidentId: string): Promise<void> {
  const { store } = services;
  const { id, state: incidentState } = await readIncident(store, incidentId);
  let dueAt = 0;
  for (const row of incidentState === 'open' ? await reversalsOf(store, id) : []) {
    const reverse = reverseOf(services, row.tool);
    if (!reverse?.verify || !['proven', 'refuted', 'unknown'].includes(row.state)) continue;
    await waitUntil(dueAt);
    dueAt = Date.now() + UNIT_MS.s / reverse.perSecond / REQUESTS_PER_REVERSAL;
    const { status, detail } = await look(services, row);
    const hasComeUndone = status === 'refuted' && row.state === 'proven';
    if (status !== 'holds' && !hasComeUndone) continue;
    const change = hasComeUndone
      ? ({ state: 'refuted', proof: `It no longer reads back. ${detail}` } as const)
      : ({ state: 'proven', proof: detail } as const);
    await write(store, (tx) => moveReversal(tx, row, { ...change, proof_at: Date.now() }));
  }
}

async function look(services: Services, { incident_id, tool, span, target }: ReversalRow): Promise<ReadBack> {
  const incident = await readIncident(services.store, incident_id);
  const known = (await (await WindowWrites.open(services, incident)).at(tool, [span])).get(span);
  try {
    if (known?.target !== target) throw new InputError('The write is no longer known.');
    return await undoingOf(services, incident, known).verify();
  } catch (error) {
    if (!isExplained(error)) throw error;
    return { status: 'unreadable', detail: `The proof could not be read: ${error.message}` };
  }
}
