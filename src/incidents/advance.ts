import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError, safeMessage } from '../errors.ts';
import { prove } from '../proof.ts';
import { write, type Writing } from '../store/database.ts';
import { keepErasable } from '../store/erasables.ts';
import {
  claimAttempt,
  readAttempts,
  readStep,
  readSteps,
  updateAttempt,
  updateStep,
} from '../store/steps.ts';
import type { AttemptRow, StepRow } from '../store/tables.ts';
import { addToTimeline } from '../store/timeline.ts';
import type { Action, Plan, StepContext } from './actions/action.ts';
import { ACTIONS } from './actions/index.ts';
import { escalateIfDue } from './escalation.ts';
import { awaitedBy, readIncident, readIncidentRow, runbookOf, stepOf } from './incident.ts';
import { queueNotice } from './notices.ts';
import { contextOf, readPlan } from './plans.ts';
import { nextMove, type Reading } from './rules.ts';
import type { Step } from './runbook.ts';
import type { Services } from './services.ts';
import { moveStep, type Transition } from './transitions.ts';

/** A proof is polled for in this process for so long. After that the workflow's timers take over. */
const POLL_FOR_MS = 3000;
const RETRY_AFTER_MS = 250;

/** Called where a crash would hurt most: the world may have changed, and the store does not know yet. */
export type Checkpoint = (stepId: string) => void | Promise<void>;

/** Places an incident's first halts without waiting for its workflow, which then finds them done. */
export async function advanceHalts(
  { store }: Services,
  incidentId: string,
  advance: (stepId: string) => Promise<void>,
): Promise<void> {
  const { steps } = runbookOf(await readIncidentRow(store, incidentId));
  const halts = steps.filter(({ action, needs }) => action === 'halt-tools' && needs.length === 0);
  await Promise.all(halts.map(({ id }) => advance(id)));
}

/** Takes a step as far as it can go without a person or a long wait. Safe to call at any time, from anywhere. */
export async function advanceStep(
  services: Services,
  incidentId: string,
  stepId: string,
  checkpoint?: Checkpoint,
): Promise<void> {
  const [incident, rows] = await Promise.all([
    readIncident(services.store, incidentId),
    readSteps(services.store, incidentId),
  ]);
  const step = stepOf(incident, stepId);
  const row = rows.find(({ id }) => id === stepId);
  const isReady = awaitedBy(incident.runbook, stepId, rows).length === 0;
  if (!row || incident.state !== 'open' || (row.state === 'pending' && !isReady)) return;
  if (row.escalate_at !== null) await escalateIfDue(services, row);
  if (row.check_at === null || row.check_at > Date.now()) return;
  await new Advance(services, step, row, () => contextOf(services, incident, step), checkpoint).run();
}

/**
 * One pass over one step. Every write is fenced by the step's turn, so a person's decision always wins, and what
 * follows from an attempt is fenced by that attempt, so a second worker never acts on an older view of it.
 */
class Advance {
  readonly #services: Services;
  readonly #step: Step;
  readonly #action: Action;
  readonly #context: () => StepContext<unknown>;
  readonly #checkpoint: Checkpoint | undefined;
  #row: StepRow;

  constructor(
    services: Services,
    step: Step,
    row: StepRow,
    context: () => StepContext<unknown>,
    checkpoint?: Checkpoint,
  ) {
    this.#services = services;
    this.#step = step;
    this.#action = ACTIONS[step.action];
    this.#row = row;
    this.#context = context;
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
    if (this.#step.approval !== 'none' && this.#row.approved_by === null)
      return this.#move({ state: 'waiting', waitingFor: 'approval' });
    const attempt = await this.#apply(plan, last);
    if (attempt) await this.#follow(plan, attempt, 1);
  }

  /** The plan that is stored, or else a new one, which is then fixed. */
  async #plan(): Promise<Plan | undefined> {
    const stored = await readPlan(this.#services.store, this.#row);
    if (stored) return stored;
    for (let tries = 1; ; tries++) {
      try {
        const plan = await this.#action.plan(this.#context());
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
      const context = this.#context();
      const mustLast = await this.#action.mustLast?.(context);
      if (mustLast === false) return this.#rest();

      // Asked before verify, so that a command that ends between the two is not taken for undone.
      const trace = outcome === null ? (this.#action.traceAttempt?.(attempt) ?? 'may-be-running') : 'over';
      const hint = this.#nextHint(Date.now() - began);
      const reading = await this.#read(plan);
      const { state, proof } = this.#row;
      const move = nextMove({
        state,
        outcome,
        cause: outcome === 'unknown' || state === 'unknown' ? proof : null,
        trace: !this.#action.traceAttempt && this.#action.isRepeatable(context.args) ? 'over' : trace,
        reading,
        attempts,
        ageMs: Date.now() - (attempt.ended_at ?? attempt.claimed_at),
        timeoutMs: context.timeoutMs,
        isRepeatable: this.#action.isRepeatable(context.args),
        mustLast: mustLast ?? false,
        waitsForProof: this.#action.waitsForProof ?? false,
      });

      if (move === 'apply') {
        if (outcome === 'applied') await this.#reportDrift(reading);
        else await sleep(RETRY_AFTER_MS * (attempts - 1));
        attempt = await this.#apply(plan, attempt);
        attempts++;
      } else if (move !== 'poll') {
        await this.#checkpoint?.(this.#step.id);
        return this.#move(move, attempt);
      } else if (Date.now() - began > POLL_FOR_MS) {
        const soFar = outcome === 'unknown' ? (proof ?? '') : reading.detail;
        return this.#move({ state: 'running', proof: soFar, checkInMs: RETRY_AFTER_MS }, attempt);
      } else {
        await hint;
      }
    }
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
          return (await readAttempts(tx, this.#row)).length === number;
        });
        if (!isMine) throw new InputError('Another worker took the step over.');
      };
      const requestId = `${attempt.incident_id}.${attempt.step_id}`;
      await this.#action.apply(
        { ...this.#context(), requestId, recordProcess },
        this.#action.Target.parse(plan.target),
      );
    } catch (error) {
      outcome = error instanceof InputError ? 'failed' : 'unknown';
      cause = safeMessage(error);
    }
    await this.#checkpoint?.(this.#step.id);
    const ended = { ...attempt, outcome, ended_at: Date.now() };
    return this.#write(async (tx, row) => {
      await updateAttempt(tx, attempt, { outcome, ended_at: ended.ended_at });
      if ((await readAttempts(tx, row)).length > number) return undefined;
      await updateStep(tx, row, { proof: cause, check_at: ended.ended_at });
      return ended;
    });
  }

  async #read(plan: Plan): Promise<Reading> {
    try {
      return prove(await this.#action.verify(this.#context(), this.#action.Target.parse(plan.target)));
    } catch (error) {
      return { status: 'unreadable', detail: `The proof could not be read: ${safeMessage(error)}` };
    }
  }

  /** Settles when a replica reports, or after a pause that grows with the wait. */
  async #nextHint(waitedMs: number): Promise<void> {
    const signal = AbortSignal.timeout(Math.min(50 + waitedMs, 500));
    const hint =
      this.#step.action === 'command' || this.#step.action === 'http'
        ? once(signal, 'abort')
        : once(this.#services.hints, 'replicas', { signal });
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
