import { once } from 'node:events';
import { updateStep } from '../../store/steps.ts';
import type { Position } from './position.ts';
import { nextMove } from './rules.ts';
import type { Checkpoint, StepRecord } from './step-record.ts';

/** Most proofs come within this time of their attempt, and are polled for in the worker. */
const POLL_FOR_MS = 10_000;

export interface VerifyOptions {
  /** Ends the polling. */
  signal?: AbortSignal | undefined;
  checkpoint?: Checkpoint | undefined;
}

/**
 * Reads the proof of the last attempt, and moves the step as the rules say.
 * @returns `try-again` while the proof is on its way.
 */
export async function verifyStep(
  record: StepRecord,
  options: VerifyOptions = {},
): Promise<Position | 'try-again'> {
  const plan = await record.plan();
  for (;;) {
    const attempt = (await record.attempts()).at(-1);
    if (!plan || !attempt || attempt.outcome === 'void' || record.position.next === 'end') break;
    if (attempt.outcome === 'failed') {
      await record.move({ state: 'failed', proof: record.row.proof ?? '' }, attempt);
      break;
    }
    const pause = pauseAfter(record, Date.now() - (attempt.ended_at ?? attempt.claimed_at));
    const situation = await record.look(plan, attempt, attempt.outcome);
    if (!situation) {
      await stopWatching(record);
      break;
    }

    const move = nextMove(situation);
    if (move === 'apply') return { ...record.position, next: 'apply' };
    if (move !== 'poll') {
      await options.checkpoint?.(record.step.id);
      await record.move(move, attempt);
      break;
    }
    // An unknown outcome's cause stays, since the rules go by it.
    if (attempt.outcome !== 'unknown' && situation.reading.detail !== record.row.proof)
      await record.move({ state: 'running', proof: situation.reading.detail, recheck: 'now' }, attempt);
    if (situation.ageMs > POLL_FOR_MS || options.signal?.aborted) return 'try-again';
    await pause;
    // Another worker may have come to an end first.
    if ((await record.positionNow()).mark !== record.position.mark) break;
  }
  return record.positionNow();
}

/** Reads the proof of a step that waits at `mark`. Gives nothing if it is to go on waiting there. */
export async function recheckStep(record: StepRecord, mark: string): Promise<Position | undefined> {
  if (record.position.mark !== mark) return record.position;
  const plan = await record.plan();
  if (plan && (await record.dropIfOutdated(plan))) return record.positionNow();
  const position = await verifyStep(record);
  return position !== 'try-again' && (position.mark !== mark || position.next === 'apply')
    ? position
    : undefined;
}

/** For an effect that a later step has undone on purpose. */
async function stopWatching(record: StepRecord): Promise<void> {
  if (record.row.state === 'running')
    await record.move({ state: 'unverified', proof: 'A later step undid it before its proof was read.' });
  else await record.write((tx, row) => updateStep(tx, row, { recheck: null }));
}

/** A pause that grows with the wait. Where replicas give the proof, it ends when one reports. */
async function pauseAfter({ services, step }: StepRecord, waitedMs: number): Promise<void> {
  const signal = AbortSignal.timeout(Math.max(0, Math.min(50 + waitedMs, 500)));
  const { watchesReplicas } = services.plugins.action(step.action);
  await (watchesReplicas ? once(services.bus, 'replicas', { signal }) : once(signal, 'abort')).catch(
    () => {},
  );
}
