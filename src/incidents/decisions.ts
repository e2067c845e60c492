import { z } from 'zod';
import { notOneOf } from '../config/problems.ts';
import { ConflictError, DeniedError, InputError } from '../errors.ts';
import { declared, Name } from '../names.ts';
import { type Caller, LOCAL_ADMIN } from '../roles.ts';
import type { Traits } from '../plugin/action.ts';
import type { Writing } from '../store/database.ts';
import {
  claimAttempt,
  readAttempts,
  readStep,
  updateAttempt,
  updateStep,
  voidAttempts,
} from '../store/steps.ts';
import type { StepRow } from '../store/tables.ts';
import { addToTimeline } from '../store/timeline.ts';
import { correctInputs } from './correcting.ts';
import { commitDecision } from './commit.ts';
import { asking } from './steps/escalation.ts';
import { type Incident, needsPerson, satisfies, stepOf, titleOf } from './incident.ts';
import { GivenInputs } from './inputs.ts';
import { queueNotice } from './notices.ts';
import { authorityOf, notTheOwner, whyTeamCannotAct } from './ownership.ts';
import { planDigest } from './plans.ts';
import type { Services } from './services.ts';
import { moveStep, sendBack } from './steps/transitions.ts';

export const Verb = z.enum(['ack', 'approve', 'reject', 'retry', 'skip', 'done', 'assign']);
export type Verb = z.infer<typeof Verb>;

export const Reason = z.string().trim().min(1).max(10_000);

export const Decision = z.object({
  reason: Reason.optional(),
  /** For `approve`: the digest of the plan that the person saw. */
  plan: z.string().optional(),
  /** For `assign`. */
  team: Name.optional(),
  /** For `retry`: inputs to fill or correct first. */
  inputs: GivenInputs.default({}),
});
export type Decision = z.infer<typeof Decision>;

interface DecisionContext extends Decision {
  tx: Writing;
  services: Services;
  caller: Caller;
  incident: Incident;
  row: StepRow;
}

interface Rule {
  /** The word on the timeline. */
  past: string;
  /** A team that the step has escalated to may do it too, and it needs no reason. */
  isLight?: boolean;
  fits(row: StepRow, action: Traits): boolean;
  /** Whether it lets the step go ahead, and so takes a second person where the step asks for one. */
  approves?: (row: StepRow) => boolean;
  apply(context: DecisionContext): Promise<void>;
}

const awaitsApproval = (row: StepRow): boolean => row.waiting_for === 'approval';

const RULES: Record<Verb, Rule> = {
  ack: {
    past: 'acknowledged',
    isLight: true,
    fits: (row) => needsPerson(row.state) && row.acked_by === null,
    apply: ({ tx, row, caller }) => updateStep(tx, row, { acked_by: caller.name, escalate_at: null }),
  },
  approve: {
    past: 'approved',
    fits: awaitsApproval,
    approves: () => true,
    async apply(context) {
      const { tx, row, caller, plan } = context;
      if (plan !== planDigest(row))
        throw new ConflictError(
          'That is not the plan that is waiting now. Read the step again, then approve it.',
        );
      await updateStep(tx, row, { approved_by: caller.name });
      await sendOn(context);
    },
  },
  reject: {
    past: 'rejected',
    fits: awaitsApproval,
    async apply({ tx, services, row, caller }) {
      await moveStep(tx, services.project, row, {
        state: 'failed',
        proof: `${caller.name} rejected the plan.`,
      });
      await updateStep(tx, row, { turn: row.turn + 1, acked_by: caller.name, escalate_at: null });
    },
  },
  retry: {
    past: 'retried',
    fits: ({ state }) => state === 'failed' || state === 'unknown' || state === 'unverified',
    async apply({ tx, services, caller, incident, inputs, row: before }) {
      await correctInputs(tx, services, caller, incident, inputs);
      const row = await readStep(tx, before);
      // Once anything may have been applied, the target stays: "the previous prompt" must not move twice.
      const plan_id = (await voidAttempts(tx, row)) ? row.plan_id : null;
      await updateStep(tx, row, { approved_by: null, plan_id });
      await sendBack(tx, services.project, row);
    },
  },
  skip: {
    past: 'skipped',
    fits: ({ state }) => state === 'pending' || needsPerson(state),
    async apply({ tx, services, row }) {
      await moveStep(tx, services.project, row, { state: 'skipped' });
      await updateStep(tx, row, { turn: row.turn + 1 });
    },
  },
  done: {
    past: 'done',
    // A review ends by itself, when each write has a disposition. Its owner can only accept what it cannot list.
    fits: (row, action) =>
      needsPerson(row.state) &&
      !awaitsApproval(row) &&
      row.plan_id !== null &&
      (!action.waitsForProof || (row.uncovered !== null && row.uncovered !== row.accepted)),
    approves: (row) => row.approved_by === null,
    async apply(context) {
      const { tx, row, incident } = context;
      const step = stepOf(incident, row.id);
      if (context.services.plugins.action(step.action).waitsForProof)
        await updateStep(tx, row, { accepted: row.uncovered });
      const attempt = await claimAttempt(tx, row, (await readAttempts(tx, row)).length + 1);
      if (attempt) await updateAttempt(tx, attempt, { outcome: 'applied', ended_at: Date.now() });
      await sendOn(context);
    },
  },
  assign: {
    past: 'assigned',
    isLight: true,
    fits: ({ state }) => !satisfies(state),
    async apply({ tx, services: { project }, row, team = '' }) {
      const { teams } = project.config;
      if (!declared(teams, team))
        throw new InputError(`The request ${notOneOf('team', team, Object.keys(teams))}`);
      const stranded = whyTeamCannotAct(project, team);
      if (stranded) throw new ConflictError(stranded);
      await updateStep(tx, row, { owner: team, ...(needsPerson(row.state) && asking(project, team)) });
      await queueNotice(tx, project, row, team, `has been handed to you by ${row.owner}`);
    },
  },
};

/** What the step's state allows, whoever asks. */
export function verbsFor(row: StepRow, action: Traits): Verb[] {
  return Verb.options.filter((verb) => RULES[verb].fits(row, action));
}

/** By what authority a caller makes a decision on a step. Throws if on none. */
export function checkMayDecide(
  { project }: Services,
  caller: Caller,
  incident: Incident,
  row: StepRow,
  verb: Verb,
): 'allowed' | 'override' {
  const { isLight, approves } = RULES[verb];
  const step = stepOf(incident, row.id);
  const asHelper = authorityOf(project, caller, [row.owner, row.escalated_to]);
  const authority = isLight ? asHelper : authorityOf(project, caller, [row.owner]);
  if (authority === 'denied') {
    const refusal = notTheOwner(caller, row.owner, titleOf(step));
    if (asHelper === 'denied') throw new DeniedError(refusal);
    throw new DeniedError(`${refusal} It has escalated to your team, so take it over first.`, {
      hint: `Run: firebreak incident assign ${incident.id} ${row.id} --to ${row.escalated_to}`,
    });
  }
  if (step.approval === 'second-person' && approves?.(row)) checkSecondPerson(caller, incident);
  return authority;
}

/** One person's decision on one step. */
export function decide(
  services: Services,
  caller: Caller,
  incidentId: string,
  stepId: string,
  verb: Verb,
  decision: Decision,
): Promise<void> {
  const rule = RULES[verb];
  return commitDecision(services, caller, incidentId, verb, async (tx, incident) => {
    const step = stepOf(incident, stepId);
    const row = await readStep(tx, { incident_id: incident.id, id: step.id });
    const authority = checkMayDecide(services, caller, incident, row, verb);
    const action = services.plugins.action(step.action);
    if (!rule.fits(row, action)) {
      const now = `${row.state}${row.waiting_for ? ` for ${row.waiting_for}` : ''}`;
      throw new ConflictError(
        `The step “${titleOf(step)}” is ${now}, so it takes ${verbsFor(row, action).join(', ') || 'no decision'}.`,
      );
    }
    if (!rule.isLight && !decision.reason)
      throw new InputError(`To ${verb === 'done' ? 'mark a step done' : verb}, give a reason.`, {
        hint: 'Add --reason "…".',
      });

    const details = [
      verb === 'assign' && `To ${decision.team}.`,
      authority === 'override' && `An override, for ${row.owner}.`,
    ];
    const detail = details.filter(Boolean).join(' ') || null;
    await addToTimeline(tx, incident.id, {
      step: row.id,
      actor: caller.name,
      kind: rule.past,
      detail,
      note: decision.reason,
    });
    await rule.apply({ ...decision, tx, services, caller, incident, row });
    return authority;
  });
}

function sendOn({ tx, services, row }: DecisionContext): Promise<void> {
  return sendBack(tx, services.project, row);
}

export function checkSecondPerson(caller: Caller, { startedBy }: Incident): void {
  if (caller.name === LOCAL_ADMIN.name) {
    throw new DeniedError(
      'This step needs a second person, and the local administrator is never one. Use a personal token.',
    );
  }
  if (caller.name === startedBy)
    throw new DeniedError(`This step needs a second person, and ${startedBy} started the incident.`);
}
