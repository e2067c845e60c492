import { z } from 'zod';
import { Decision, Verb } from '../../incidents/decisions.ts';
import { Inputs } from '../../incidents/incident.ts';
import { Widening } from '../routes/effects.ts';
import { Cancelling, Closing, Correction, Listing, Note, RunRequest } from '../routes/incidents.ts';
import { count, details, Opened, text, texts, time } from './answers.ts';
import type { Operations } from './operation.ts';

const IncidentState = Listing.shape.state.unwrap();

const WaitingStep = z.object({
  id: text,
  owner: text,
  state: z.enum(['pending', 'waiting', 'running', 'verified', 'unverified', 'unknown', 'failed', 'skipped']),
  waitingFor: z.enum(['approval', 'work']).nullable(),
  askedAt: time.nullable(),
  ackedBy: text.nullable(),
  escalateAt: time.nullable(),
  escalatedTo: text.nullable(),
});

const StepOutline = z.object({ id: text, owner: text, action: text, approval: text, needs: texts });

const PlannedStep = StepOutline.extend({ plan: text.optional(), error: text.optional() });

const Step = StepOutline.extend({
  ...WaitingStep.shape,
  title: text,
  phase: text,
  agent: text.nullable(),
  guidance: text.nullable(),
  awaits: texts,
  plan: z.object({ summary: text, digest: text.describe('Send it as `plan` to approve.') }).nullable(),
  proof: text.nullable(),
  proofAt: time.nullable(),
  uncovered: texts.describe('Each part of the claim that the proof did not look at.'),
  approvedBy: text.nullable(),
  startedAt: time.nullable(),
  endedAt: time.nullable(),
  takes: z.array(Verb).describe("The decisions that the step's state allows."),
  mine: z.array(Verb).describe('Those of them that the caller may make.'),
}).meta({ id: 'Step' });

const IncidentHead = z.object({ id: text, state: IncidentState, runbook: text, openedAt: time });

const IncidentSummary = IncidentHead.extend({
  steps: count,
  stepsEnded: count,
  waiting: z.array(WaitingStep),
}).meta({ id: 'IncidentSummary' });

const Incident = IncidentHead.extend({
  inputs: Inputs,
  startedBy: text,
  endedAt: time.nullable(),
  windowStart: time,
  windowEnd: time.nullable(),
  agents: texts,
  related: texts.describe('The incidents that it came after or before, with the same runbook and inputs.'),
  halts: texts.describe('The agents that this incident still halts.'),
  alerts: count,
  alertLabels: z.array(z.record(text, text)),
  steps: z.array(Step),
  timeline: z.array(
    z.object({
      at: time,
      step: text.nullable(),
      actor: text.nullable(),
      kind: text,
      detail: text.nullable(),
      note: text.nullable(),
    }),
  ),
}).meta({ id: 'Incident' });

const Run = RunRequest.meta({ id: 'RunRequest' });

const RunbookSummary = z.object({
  name: text,
  description: text.optional(),
  inputs: details,
  triggers: z.array(details),
  isShipped: z.boolean(),
});

export const INCIDENTS: Operations = {
  'GET runbooks': {
    summary: 'List runbooks',
    right: 'incidents.read',
    answer: z.object({ runbooks: z.array(RunbookSummary) }),
  },
  'POST plans': {
    summary: 'Say what each step would change, and change nothing',
    notes: 'A whole runbook in place of a name also takes `runbooks.supply`.',
    right: 'incidents.act',
    body: Run,
    answer: z.object({
      runbook: text,
      joins: text.nullable().describe('The open incident that a start would join.'),
      steps: z.array(PlannedStep),
    }),
  },
  'POST incidents': {
    summary: 'Open an incident, or join the open one with the same runbook and inputs',
    notes: 'A whole runbook in place of a name also takes `runbooks.supply`.',
    right: 'incidents.act',
    body: Run,
    answer: Opened,
    statuses: [200, 201],
  },
  'GET incidents': {
    summary: 'List incidents, the open ones first',
    right: 'incidents.read',
    query: Listing.shape,
    answer: z.object({ incidents: z.array(IncidentSummary) }),
  },
  'GET incidents/:id': { summary: 'Read an incident', right: 'incidents.read', answer: Incident },
  'GET incidents/:id/report': {
    summary: 'Draft a postmortem',
    right: 'incidents.read',
    answer: z.object({ markdown: text, html: text }),
  },
  'POST incidents/:id/steps/:step/:verb': {
    summary: 'Decide a step',
    notes: "A step's `mine` lists the decisions that the caller may make.",
    right: 'incidents.act',
    params: { verb: Verb },
    body: Decision,
    answer: Incident,
  },
  'POST incidents/:id/notes': {
    summary: 'Add a note to the timeline',
    right: 'incidents.act',
    body: Note,
    answer: Incident,
  },
  'POST incidents/:id/inputs': {
    summary: 'Correct inputs, and send back the steps that used them',
    right: 'incidents.act',
    body: Correction,
    answer: Incident,
  },
  'POST incidents/:id/close': {
    summary: 'Read every proof again, and close the incident if nothing is left open',
    right: 'incidents.act',
    body: Closing,
    answer: Incident,
  },
  'POST incidents/:id/cancel': {
    summary: 'Abandon an incident and stop its commands; its halts stay',
    right: 'incidents.act',
    body: Cancelling,
    answer: Incident,
  },
  'POST incidents/:id/window': {
    summary: "Widen an incident's window",
    right: 'incidents.act',
    body: Widening,
    answer: z.object({ windowStart: time }),
  },
  'GET drill': {
    summary: 'Say how the drill that this server hosts stands',
    right: 'incidents.read',
    answer: details,
  },
};
