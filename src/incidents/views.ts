import { z } from 'zod';
import { DeniedError } from '../errors.ts';
import { type Caller, refusalOf, rolesWith } from '../roles.ts';
import { type Part, partOf, type Phase } from '../plugin/action.ts';
import { countAlerts, readAlertLabels } from '../store/alerts.ts';
import type { Store } from '../store/database.ts';
import { readErasable } from '../store/erasables.ts';
import { agentsHaltedBy } from '../store/halts.ts';
import { readNewestIncidents } from '../store/incident-lists.ts';
import { readRelated } from '../store/incidents.ts';
import { readAttempts, readSteps, sentencesIn } from '../store/steps.ts';
import type { IncidentState, StepRow, StepState } from '../store/tables.ts';
import { readTimeline, type TimelineEntry } from '../store/timeline.ts';
import { checkMayDecide, type Verb, verbsFor } from './decisions.ts';
import {
  agentOf,
  agentsOf,
  awaitedBy,
  type Incident,
  Inputs,
  needsPerson,
  readIncident,
  satisfies,
  titleOf,
} from './incident.ts';
import { type Mask, maskOf, WITHHELD } from './masking.ts';
import { outlinesOf } from './outlines.ts';
import { authorityOf, notTheOwner } from './ownership.ts';
import { approvalOf, planDigest, readPlan } from './plans.ts';
import { checkMayReverse } from './reversing/runs.ts';
import { checkOwner, reviewSteps } from './review.ts';
import type { Step } from './runbook.ts';
import type { Services } from './services.ts';

const MAX_ALERTS_SHOWN = 10;

export interface StepView extends Pick<Step, 'id' | 'owner' | 'action' | 'needs' | 'approval'> {
  title: string;
  phase: Phase;
  /** What its action says of itself, such as that it stops the agent. */
  part: Part;
  agent: string | null;
  guidance: string | null;
  state: StepState;
  waitingFor: StepRow['waiting_for'];
  /** The steps that hold this one back, while it is pending. */
  awaits: string[];
  plan: { summary: string; digest: string } | null;
  proof: string | null;
  /** When the proof was last read. */
  proofAt: number | null;
  /** Each part of the step's claim that the proof did not look at. */
  uncovered: string[];
  approvedBy: string | null;
  askedAt: number | null;
  ackedBy: string | null;
  escalateAt: number | null;
  escalatedTo: string | null;
  startedAt: number | null;
  endedAt: number | null;
  /** What the step's state allows, and which of those are the reader's to do. */
  takes: Verb[];
  mine: Verb[];
  /** Why each of the others is not. */
  refusals: { verb: Verb; reason: string }[];
  /** Why the reader does not speak for the step's owner. Null if they do. */
  notMine: string | null;
  /** For its owners, where it says `showOutput`: the end of what its failed command printed. */
  output: string | null;
}

export interface IncidentView extends Omit<Incident, 'runbook'> {
  runbook: string;
  /** The inputs that take a list, with one value on each line. */
  listInputs: string[];
  agents: string[];
  /** The incidents that this one came after or before, with the same runbook and inputs. */
  related: string[];
  /** The agents that this incident still halts. */
  halts: string[];
  /** Why the reader may not give its writes a disposition, or reverse them. Null where they may. */
  mayNotReview: string | null;
  mayNotReverse: string | null;
  alerts: number;
  /** Of its first few alerts. A label may name a customer, so only a responder is given any. */
  alertLabels: Record<string, string>[];
  steps: StepView[];
  timeline: TimelineEntry[];
}

export interface IncidentSummary {
  id: string;
  state: IncidentState;
  runbook: string;
  agents: string[];
  openedAt: number;
  steps: number;
  stepsEnded: number;
  /** The steps that need a person. */
  waiting: Pick<
    StepView,
    'id' | 'title' | 'owner' | 'state' | 'waitingFor' | 'askedAt' | 'ackedBy' | 'escalateAt' | 'escalatedTo'
  >[];
}

/** An incident as one reader may see it. Private inputs are for responders, wherever they are quoted. */
export async function viewIncident(services: Services, reader: Caller, id: string): Promise<IncidentView> {
  const { store } = services;
  const incident = await readIncident(store, id);
  const isResponder = rolesWith('incidents.act').includes(reader.role);
  const isOpen = incident.state === 'open';
  // Once the incident has ended, a step waits for nobody.
  const rows = (await readSteps(store, incident.id)).map((row) =>
    isOpen ? row : { ...row, waiting_for: null, asked_at: null, escalate_at: null },
  );
  const mask: Mask = isResponder ? (text) => text : await maskOf(store, incident);
  const privateReferences = Object.entries(incident.runbook.inputs).flatMap(([name, input]) =>
    input.private ? [`$(inputs.${name})`] : [],
  );

  async function viewStep(step: Step, row: StepRow): Promise<StepView> {
    const plan = await readPlan(store, row);
    const action = services.plugins.action(step.action);
    const mayQuote =
      action.quotesArgs !== false &&
      privateReferences.some((reference) => JSON.stringify(step.with).includes(reference));
    const takes = isOpen ? verbsFor(row, action) : [];
    const refusals: StepView['refusals'] = [];
    for (const verb of takes) {
      const reason = await whyNot(reader, () => checkMayDecide(services, reader, incident, row, verb));
      if (reason !== null) refusals.push({ verb, reason });
    }
    const isOwner = authorityOf(services.project, reader, [row.owner]) !== 'denied';
    const notMine =
      refusalOf(reader, 'incidents.act') ?? (isOwner ? null : notTheOwner(reader, row.owner, titleOf(step)));
    return {
      id: step.id,
      title: titleOf(step),
      owner: row.owner,
      action: step.action,
      phase: step.phase ?? action.phase ?? 'roll-back',
      part: partOf(action),
      agent: agentOf(incident, step) ?? null,
      needs: step.needs,
      approval: approvalOf(step, plan),
      guidance: step.guidance ?? null,
      state: row.state,
      waitingFor: row.waiting_for,
      awaits: isOpen ? awaitedBy(incident.runbook, row, rows) : [],
      plan: plan
        ? { summary: mayQuote && !isResponder ? WITHHELD : mask(plan.summary), digest: planDigest(row) }
        : null,
      proof: row.proof && mask(await inContext(store, row, row.proof)),
      proofAt: row.proof_at,
      uncovered: sentencesIn(row.uncovered).map(mask),
      approvedBy: row.approved_by,
      askedAt: row.asked_at,
      ackedBy: row.acked_by,
      escalateAt: row.escalate_at,
      escalatedTo: row.escalated_to,
      startedAt: row.started_at,
      endedAt: row.ended_at,
      takes,
      mine: takes.filter((verb) => !refusals.some((refusal) => refusal.verb === verb)),
      refusals,
      notMine,
      output: step.showOutput && notMine === null ? await outputOf(store, row) : null,
    };
  }

  return {
    ...incident,
    runbook: incident.runbook.name,
    inputs: isResponder ? incident.inputs : withoutPrivate(incident, mask),
    listInputs: Object.entries(incident.runbook.inputs).flatMap(([name, { many }]) => (many ? [name] : [])),
    agents: agentsOf(incident),
    related: await readRelated(store, incident.id),
    halts: await agentsHaltedBy(services.leases, incident.id),
    mayNotReview: await whyNot(reader, async () =>
      checkOwner(services, reader, await reviewSteps(store, services.plugins, incident)),
    ),
    mayNotReverse: await whyNot(reader, () => checkMayReverse(store, services, reader, incident)),
    alerts: await countAlerts(store, incident.id),
    alertLabels: isResponder ? await firstAlertLabels(store, incident.id) : [],
    steps: await Promise.all(
      incident.runbook.steps.flatMap((step) =>
        rows.filter((row) => row.id === step.id).map((row) => viewStep(step, row)),
      ),
    ),
    timeline: (await readTimeline(store, incident.id)).map((entry) => ({
      ...entry,
      detail: entry.detail && mask(entry.detail),
      note: entry.note && mask(entry.note),
    })),
  };
}

/** Open incidents first, then the newest. */
export async function listIncidents(
  store: Store,
  limit: number,
  state?: IncidentState,
): Promise<IncidentSummary[]> {
  const { incidents, steps } = await readNewestIncidents(store, limit, state);
  const outlines = await outlinesOf(
    store,
    incidents.map(({ id }) => id),
  );
  const summaries = new Map<string, IncidentSummary>(
    incidents.map(({ runbook_name: runbook, opened_at: openedAt, ...row }) => [
      row.id,
      {
        ...row,
        runbook,
        agents: outlines.get(row.id)?.agents ?? [],
        openedAt,
        steps: 0,
        stepsEnded: 0,
        waiting: [],
      },
    ]),
  );
  for (const { incident_id, ...step } of steps) {
    const summary = summaries.get(incident_id);
    if (!summary) continue;
    summary.steps++;
    if (satisfies(step.state)) summary.stepsEnded++;
    if (summary.state === 'open' && needsPerson(step.state))
      summary.waiting.push({ ...step, title: outlines.get(incident_id)?.titles.get(step.id) ?? step.id });
  }
  return [...summaries.values()];
}

/** Why a reader may not do something, by the very check that doing it would meet. */
async function whyNot(reader: Caller, check: () => unknown): Promise<string | null> {
  try {
    const lacking = refusalOf(reader, 'incidents.act');
    if (lacking === null) await check();
    return lacking;
  } catch (error) {
    if (error instanceof DeniedError) return error.message;
    throw error;
  }
}

/** A running step keeps the error of an attempt whose outcome is unknown. Alone, that would read as the step's end. */
async function inContext(store: Store, row: StepRow, proof: string): Promise<string> {
  const last = row.state === 'running' ? (await readAttempts(store, row)).at(-1) : undefined;
  return last?.outcome === 'unknown' ? `Finding out what came of attempt ${last.number}: ${proof}` : proof;
}

async function outputOf(store: Store, row: StepRow): Promise<string | null> {
  const last = (await readAttempts(store, row)).at(-1);
  if (!last || last.outcome === 'void') return null;
  return (await readErasable(store, last.output_id, z.string())) ?? null;
}

async function firstAlertLabels(store: Store, incidentId: string): Promise<Record<string, string>[]> {
  return Inputs.array().parse(await readAlertLabels(store, incidentId, MAX_ALERTS_SHOWN));
}

function withoutPrivate({ inputs, runbook }: Incident, mask: Mask): Inputs {
  return Object.fromEntries(
    Object.entries(inputs).map(([name, value]) => [
      name,
      runbook.inputs[name]?.private && value ? WITHHELD : mask(value),
    ]),
  );
}
