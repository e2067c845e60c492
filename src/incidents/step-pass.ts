import { once } from 'node:events';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError, safeMessage } from '../errors.ts';
import type { Plan } from '../plugin/action.ts';
import { prove } from '../proof.ts';
import { write, type Writing } from '../store/database.ts';
import { keepErasable } from '../store/erasables.ts';
import {
  claimAttempt,
  readAttempts,
  readStep,
  sentencesIn,
  updateAttempt,
  updateStep,
} from '../store/steps.ts';
import type { AttemptRow, StepRow } from '../store/tables.ts';
import { addToTimeline } from '../store/timeline.ts';
import { lookAgain } from './ageing.ts';
import { whileOpen } from './cancelling.ts';
import { type Incident, readIncident, readIncidentRow, stepOf } from './incident.ts';
import { queueNotice } from './notices.ts';
import { approvalOf, readPlan } from './plans.ts';
import { nextMove, type Reading, type Situation } from './rules.ts';
import type { Step } from './runbook.ts';
import type { Services } from './services.ts';
import { actionOf, type StepAction } from './step-action.ts';
import { moveStep, planAnew, type Transition } from './transitions.ts';

/** A proof is polled for in this process for so long. After that the workflow's timers take over. */
const POLL_FOR_MS = 3000;
const RETRY_AFTER_MS = 250;

/** Called where a crash would hurt most: the world may have changed, and the store does not know yet. */
export type Checkpoint = (stepId: string) => void | Promise<void>;

/**
 * One pass over one step. Every write is fenced by the step's turn, so a person's decision always wins, and what
 * follows from an attempt is fenced by that attempt, so a second worker never acts on an older view of it.
 */
export class StepPass {
  readonly #services: Services;
  readonly #step: Step;
  readonly #checkpoint: Checkpoint | undefined;
  #incident: Incident;
  #row: StepRow;

  constructor(services: Services, incident: Incident, row: StepRow, checkpoint?: Checkpoint) {
    this.#services = services;
    this.#incident = incident;
    this.#step = stepOf(incident, row.id);
    this.#row = row;
    this.#checkpoint = checkpoint;
  }

  async run(): Promise<void> {
    const plan = await this.#plan();
    if (!plan) return;
    const attempts = await readAttempts(this.#services.store, this.#row);
    const last = attempts.at(-1);
    if (last && last.outcome !== 'void')
      return this.#follow(plan, last, attempts.filter(({ outcome }) => outcome !== 'void').length);

    if (plan.byHand) return this.#move({ state: 'waiting', waitingFor: 'work' });
    // Verify runs before any second apply, even one that a person asked for.
    const reading = last && (await this.#read(plan));
    if (reading?.status === 'holds' && last) {
      await this.#write((tx) => updateAttempt(tx, last, { outcome: 'applied' }));
      return this.#follow(plan, { ...last, outcome: 'applied' }, 1);
    }
    if (approvalOf(this.#step, plan) !== 'none' && this.#row.approved_by === null)
      return this.#move({ state: 'waiting', waitingFor: 'approval' });
    const attempt = await this.#apply(plan, last);
    if (attempt) await this.#follow(plan, attempt, 1);
  }

  async readAgain(): Promise<void> {
    const { store } = this.#services;
    const plan = await readPlan(store, this.#row);
    const attempt = (await readAttempts(store, this.#row)).at(-1);
    if (!plan || !attempt || (await this.#dropIfOutdated(plan))) return;
    if ((await this.#action()).verifiesOnWorker && attempt.host !== hostname()) return;
    const situation = await this.#look(plan, attempt, 'applied', 1);
    if (!situation) return;
    const move = nextMove(situation);
    const { reading } = situation;
    // Putting it back is the worker's job.
    await this.#move(
      typeof move === 'string' ? { state: 'failed', proof: reading.detail, reading, checkInMs: 0 } : move,
      attempt,
    );
  }

  /** The plan that is stored, or else a new one, which is then fixed. */
  async #plan(): Promise<Plan | undefined> {
    const stored = await readPlan(this.#services.store, this.#row);
    if (stored && !(await this.#dropIfOutdated(stored))) return stored;
    for (let tries = 1; ; tries++) {
      try {
        const plan = await (await this.#action()).plan();
        await this.#write(async (tx, row) => {
          if (row.plan_id === this.#row.plan_id)
            await updateStep(tx, row, { plan_id: await keepErasable(tx, plan), approved_by: null });
        });
        return await readPlan(this.#services.store, this.#row);
      } catch (error) {
        if (error instanceof InputError || tries === 3) {
          await this.#move({ state: 'failed', proof: safeMessage(error) });
          return undefined;
        }
        await sleep(RETRY_AFTER_MS * tries);
      }
    }
  }

  /** Reads the proof, and does what the rules say, until the step comes to rest. */
  async #follow(plan: Plan, first: AttemptRow, attemptsSoFar: number): Promise<void> {
    const began = Date.now();
    for (let attempt: AttemptRow | undefined = first, attempts = attemptsSoFar; attempt;) {
      const { outcome } = attempt;
      if (outcome === 'void' || outcome === 'failed')
        return this.#move({ state: 'failed', proof: this.#row.proof ?? '' }, attempt);
      const hint = this.#nextHint(Date.now() - began);
      const situation = await this.#look(plan, attempt, outcome, attempts);
      if (!situation) return this.#rest();
      const { reading } = situation;
      const move = nextMove(situation);

      if (move === 'apply') {
        if (outcome === 'applied') await this.#reportDrift(reading);
        else await sleep(RETRY_AFTER_MS * (attempts - 1));
        attempt = await this.#apply(plan, attempt);
        attempts++;
      } else if (move !== 'poll') {
        await this.#checkpoint?.(this.#step.id);
        return this.#move(move, attempt);
      } else if (Date.now() - began > POLL_FOR_MS) {
        const soFar = outcome === 'unknown' ? (this.#row.proof ?? '') : reading.detail;
        return this.#move({ state: 'running', proof: soFar, checkInMs: RETRY_AFTER_MS }, attempt);
      } else {
        await hint;
      }
    }
  }

  /** Reads the proof, and gathers all that the rules go by. Gives nothing if the step has been undone on purpose. */
  async #look(
    plan: Plan,
    attempt: AttemptRow,
    outcome: Situation['outcome'],
    attempts: number,
  ): Promise<Situation | undefined> {
    const action = await this.#action();
    const mustLast = await action.mustLast();
    if (mustLast === false) return undefined;
    // Asked before verify, so that a command that ends between the two is not taken for undone.
    const trace = outcome === null ? action.traceAttempt(attempt) : 'over';
    const reading = await this.#read(plan);
    const { state, proof, accepted } = this.#row;
    const { isRepeatable } = action;
    return {
      state,
      outcome,
      cause: outcome === 'unknown' || state === 'unknown' ? proof : null,
      trace: trace ?? (isRepeatable ? 'over' : 'may-be-running'),
      reading,
      attempts,
      ageMs: Date.now() - (attempt.ended_at ?? attempt.claimed_at),
      timeoutMs: action.timeoutMs,
      isRepeatable,
      mustLast: mustLast ?? false,
      waitsForProof: action.traits.waitsForProof ?? false,
      accepted: sentencesIn(accepted),
    };
  }

  async #dropIfOutdated(plan: Plan): Promise<boolean> {
    if (!(await (await this.#action()).isOutdated(plan.target))) return false;
    await this.#write((tx, row) => planAnew(tx, this.#services.project, row));
    return true;
  }

  /** Claims an attempt, applies it, and records how it ended. Gives nothing if the claim was lost. */
  async #apply(plan: Plan, previous: AttemptRow | undefined): Promise<AttemptRow | undefined> {
    const { store, project } = this.#services;
    const number = (previous?.number ?? 0) + 1;
    const attempt = await this.#write(async (tx, row) => {
      if (!(await isLatest(tx, row, previous))) return undefined;
      if ((await readIncidentRow(tx, row.incident_id)).state !== 'open') return undefined;
      const claimed = await claimAttempt(tx, row, number);
      if (claimed) await moveStep(tx, project, row, { state: 'running', checkInMs: 0 });
      if (claimed && row.state === 'running' && number > 1)
        await addToTimeline(tx, row.incident_id, {
          step: row.id,
          kind: 'running',
          detail: `Attempt ${number}.`,
        });
      return claimed;
    });
    if (!attempt) return undefined;

    let outcome: AttemptRow['outcome'] = 'applied';
    let cause: string | null = null;
    try {
      const recordProcess = async (pid: number): Promise<void> => {
        // A second worker takes an attempt with no pid for one that never began, so that must stay true.
        const isMine = await write(store, async (tx) => {
          await updateAttempt(tx, attempt, { pid });
          const { state } = await readIncidentRow(tx, attempt.incident_id);
          return state === 'open' && (await readAttempts(tx, this.#row)).length === number;
        });
        if (!isMine) throw new InputError('Another worker took the step over, or the incident has ended.');
      };
      const action = await this.#action();
      await whileOpen(store, attempt.incident_id, (signal) =>
        action.apply(plan.target, { signal, recordProcess }),
      );
    } catch (error) {
      outcome = error instanceof InputError ? 'failed' : 'unknown';
      cause = safeMessage(error);
    }
    await this.#checkpoint?.(this.#step.id);
    const ended = { ...attempt, outcome, ended_at: Date.now() };
    return this.#write(async (tx, row) => {
      await updateAttempt(tx, attempt, { outcome, ended_at: ended.ended_at });
      const incident = await readIncident(tx, row.incident_id);
      if (incident.windowEnd !== this.#incident.windowEnd)
        await lookAgain(tx, this.#services.plugins, incident, row.id);
      this.#incident = { ...this.#incident, windowEnd: incident.windowEnd };
      if ((await readAttempts(tx, row)).length > number) return undefined;
      await updateStep(tx, row, { proof: cause, check_at: ended.ended_at });
      return ended;
    });
  }

  #action(): Promise<StepAction> {
    return actionOf(this.#services, this.#incident, this.#step);
  }

  async #read(plan: Plan): Promise<Reading> {
    try {
      return prove(await (await this.#action()).verify(plan.target));
    } catch (error) {
      const detail = `The proof could not be read: ${safeMessage(error)}`;
      return { status: 'unreadable', detail, uncovered: [], at: Date.now() };
    }
  }

  /** Settles when a replica reports, or after a pause that grows with the wait. */
  async #nextHint(waitedMs: number): Promise<void> {
    const signal = AbortSignal.timeout(Math.min(50 + waitedMs, 500));
    const hint = !this.#services.plugins.action(this.#step.action).watchesReplicas
      ? once(signal, 'abort')
      : once(this.#services.bus, 'replicas', { signal });
    await hint.catch(() => {});
  }

  async #reportDrift({ detail }: Reading): Promise<void> {
    await this.#write(async (tx, row) => {
      await addToTimeline(tx, row.incident_id, { step: row.id, kind: 'drifted', detail });
      await queueNotice(tx, this.#services.project, row, row.owner, 'had come undone, and is being put back');
    });
  }

  /** Leaves the step as it is, for good. */
  async #rest(): Promise<void> {
    await this.#write((tx, row) => updateStep(tx, row, { check_at: null }));
  }

  /** @param after The attempt that the move follows from. */
  async #move(to: Transition, after?: AttemptRow): Promise<void> {
    await this.#write(async (tx, row) => {
      if (row.state !== this.#row.state || (after && !(await isLatest(tx, row, after)))) return;
      const { window_start, window_end } = await readIncidentRow(tx, row.incident_id);
      // The window has moved since this pass began, so the next pass reads the proof of the new one.
      if (window_start !== this.#incident.windowStart || window_end !== this.#incident.windowEnd)
        return updateStep(tx, row, { check_at: Date.now() });
      await moveStep(tx, this.#services.project, row, to);
    });
  }

  async #write<T>(change: (tx: Writing, row: StepRow) => Promise<T>): Promise<T | undefined> {
    return write(this.#services.store, async (tx) => {
      const row = await readStep(tx, this.#row);
      if (row.turn !== this.#row.turn) return undefined;
      const result = await change(tx, row);
      this.#row = await readStep(tx, row);
      return result;
    });
  }
}

/** Whether the step's last attempt is still this one, with the same outcome. */
async function isLatest(tx: Writing, step: StepRow, attempt: AttemptRow | undefined): Promise<boolean> {
  const latest = (await readAttempts(tx, step)).at(-1);
  return latest?.number === attempt?.number && latest?.outcome === attempt?.outcome;
}
