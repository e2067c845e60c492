import { safeMessage } from '../../errors.ts';
import type { Plan } from '../../plugin/action.ts';
import { prove } from '../../proof.ts';
import { write, type Writing } from '../../store/database.ts';
import { readAttempts, readStep, sentencesIn, updateStep } from '../../store/steps.ts';
import type { AttemptRow, StepRow } from '../../store/tables.ts';
import { type Incident, readIncident, readIncidentRow, stepOf } from '../incident.ts';
import { readPlan } from '../plans.ts';
import type { Step } from '../runbook.ts';
import type { Services } from '../services.ts';
import { actionOf, type StepAction } from '../step-action.ts';
import { type Position, positionOf, type StepKey } from './position.ts';
import type { ProofOrUnreadable, Situation } from './rules.ts';
import { moveStep, planAnew, type Transition } from './transitions.ts';

/** Called where a crash would hurt most: the world may have changed, and the store does not know yet. */
export type Checkpoint = (stepId: string) => void | Promise<void>;

/**
 * A step as one worker has read it. Every write is fenced by the step's turn, so a person's decision always wins, and
 * what follows from an attempt is fenced by that attempt, so a second worker never acts on an older view of it.
 */
export class StepRecord {
  readonly services: Services;
  readonly step: Step;
  readonly incident: Incident;
  row: StepRow;

  constructor(services: Services, incident: Incident, row: StepRow) {
    this.services = services;
    this.incident = incident;
    this.step = stepOf(incident, row.id);
    this.row = row;
  }

  static async read(services: Services, { incident, step }: StepKey): Promise<StepRecord> {
    const row = await readStep(services.store, { incident_id: incident, id: step });
    return new StepRecord(services, await readIncident(services.store, incident), row);
  }

  /** As it was read, or last written from here. */
  get position(): Position {
    return positionOf(this.services, this.incident.state, this.step, this.row);
  }

  async positionNow(): Promise<Position> {
    const { store } = this.services;
    const { state } = await readIncidentRow(store, this.incident.id);
    return positionOf(this.services, state, this.step, await readStep(store, this.row));
  }

  action(): Promise<StepAction> {
    return actionOf(this.services, this.incident, this.step);
  }

  plan(): Promise<Plan | undefined> {
    return readPlan(this.services.store, this.row);
  }

  attempts(): Promise<AttemptRow[]> {
    return readAttempts(this.services.store, this.row);
  }

  async readProof({ target }: Plan): Promise<ProofOrUnreadable> {
    try {
      return prove(await (await this.action()).verify(target));
    } catch (error) {
      const detail = `The proof could not be read: ${safeMessage(error)}`;
      return { status: 'unreadable', detail, uncovered: [], at: Date.now() };
    }
  }

  /** Reads the proof, and gathers all that the rules go by. Gives nothing if the step has been undone on purpose. */
  async look(plan: Plan, attempt: AttemptRow, outcome: Situation['outcome']): Promise<Situation | undefined> {
    const action = await this.action();
    const mustLast = await action.mustLast();
    if (mustLast === false) return undefined;
    // Asked before verify, so that a command that ends between the two is not taken for undone.
    const trace = outcome === null ? action.traceAttempt(attempt) : 'over';
    const reading = await this.readProof(plan);
    const { state, proof, accepted } = this.row;
    const { isRepeatable, timeoutMs, traits } = action;
    return {
      state,
      outcome,
      cause: outcome === 'unknown' || state === 'unknown' ? proof : null,
      trace: trace ?? (isRepeatable ? 'over' : 'may-be-running'),
      reading,
      attempts: (await this.attempts()).filter((one) => one.outcome !== 'void').length,
      ageMs: Date.now() - (attempt.ended_at ?? attempt.claimed_at),
      timeoutMs,
      isRepeatable,
      mustLast: mustLast ?? false,
      waitsForProof: traits.waitsForProof ?? false,
      accepted: sentencesIn(accepted),
    };
  }

  async dropIfOutdated({ target }: Plan): Promise<boolean> {
    if (!(await (await this.action()).isOutdated(target))) return false;
    await this.write((tx, row) => planAnew(tx, this.services.project, row));
    return true;
  }

  /** @param after The attempt that the move follows from. */
  async move(to: Transition, after?: AttemptRow): Promise<void> {
    await this.write(async (tx, row) => {
      if (row.state !== this.row.state || (after && !(await isLatest(tx, row, after)))) return;
      const { window_start, window_end } = await readIncidentRow(tx, row.incident_id);
      // The window has moved since the step was read, so the proof is of another one.
      if (window_start !== this.incident.windowStart || window_end !== this.incident.windowEnd)
        return updateStep(tx, row, { recheck: 'now' });
      await moveStep(tx, this.services.project, row, to);
    });
  }

  /** Does nothing, and gives nothing, if a person has moved the step since it was read. */
  write<T>(change: (tx: Writing, row: StepRow) => Promise<T>): Promise<T | undefined> {
    return write(this.services.store, async (tx) => {
      const row = await readStep(tx, this.row);
      if (row.turn !== this.row.turn) return undefined;
      const result = await change(tx, row);
      this.row = await readStep(tx, row);
      return result;
    });
  }
}

/** Whether the step's last attempt is still this one, with the same outcome. */
export async function isLatest(
  tx: Writing,
  step: StepRow,
  attempt: AttemptRow | undefined,
): Promise<boolean> {
  const latest = (await readAttempts(tx, step)).at(-1);
  return latest?.number === attempt?.number && latest?.outcome === attempt?.outcome;
}
