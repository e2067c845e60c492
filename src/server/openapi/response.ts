import { z } from 'zod';
import { alertmanager } from '../../incidents/alerts/alertmanager.ts';
import { grafana } from '../../incidents/alerts/grafana.ts';
import { pagerDuty } from '../../incidents/alerts/pagerduty.ts';
import { Decision, Verb } from '../../incidents/decisions.ts';
import { Disposal } from '../../incidents/review.ts';
import { LeaseGrant, LeaseRequest } from '../../policy/halt.ts';
import { HaltRequest, ResumeRequest } from '../routes/agents.ts';
import { Widening } from '../routes/effects.ts';
import { Cancelling, Closing, Listing, Note, RunRequest } from '../routes/incidents.ts';
import {
  Agent,
  count,
  details,
  Effect,
  Incident,
  IncidentSummary,
  Opened,
  PlannedStep,
  text,
  time,
} from './answers.ts';
import type { Operations } from './operation.ts';

const Run = RunRequest.meta({ id: 'RunRequest' });
const RunbookSummary = z.object({
  name: text,
  description: text.optional(),
  inputs: details,
  triggers: z.array(details),
  isShipped: z.boolean(),
});
const Received = z.object({ incidents: z.array(Opened), ignored: z.array(text) });

export const AGENTS: Operations = {
  'POST leases': {
    summary: "Renew a replica's lease, and learn its halts",
    notes: 'A long poll: it is held until the halts change, or for a third of the lease.',
    right: 'leases.hold',
    body: LeaseRequest,
    answer: LeaseGrant,
  },
  'GET agents': {
    summary: 'List agents, with their replicas and halts',
    right: 'agents.read',
    answer: z.object({ agents: z.array(Agent) }),
  },
  'GET agents/:name': { summary: 'Read an agent', right: 'agents.read', answer: Agent },
  'POST agents/:name/halt': {
    summary: "Halt an agent in the caller's name",
    notes: "It does not wait for the replicas. Read the agent until the halt's proof is no longer `pending`.",
    right: 'agents.halt',
    body: HaltRequest,
    answer: Agent.extend({ holder: text }),
  },
  'POST agents/:name/resume': {
    summary: "Release one holder's halt",
    right: 'agents.halt',
    body: ResumeRequest,
    answer: Agent.extend({ released: z.boolean() }),
  },
};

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
    answer: z.object({ runbook: text, steps: z.array(PlannedStep) }),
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
  'POST incidents/:id/close': {
    summary: 'Close an incident that has nothing left open',
    right: 'incidents.act',
    body: Closing,
    answer: Incident,
  },
  'POST incidents/:id/cancel': {
    summary: 'Abandon an incident; its halts stay',
    right: 'incidents.act',
    body: Cancelling,
    answer: Incident,
  },
  'GET incidents/:id/effects': {
    summary: "List the writes of an incident's window",
    right: 'traces.read',
    answer: z.object({
      effects: z.array(Effect),
      gaps: z.array(text),
      agents: z.array(z.object({ name: text, isTraced: z.boolean() })),
    }),
  },
  'GET incidents/:id/effects/revealed': {
    summary: 'Give those writes as CSV, with references revealed',
    right: 'incidents.act',
    query: {
      ids: text.optional().describe('With commas between.'),
      repeats: z.boolean().optional(),
      tool: text.optional(),
    },
    answer: z.object({ csv: text }),
  },
  'GET incidents/:id/evidence': {
    summary: 'Read the evidence bundles',
    right: 'incidents.act',
    answer: z.object({ evidence: z.array(z.object({ agent: text, hash: text, bundle: text })) }),
  },
  'POST incidents/:id/dispositions': {
    summary: 'Give writes a disposition',
    right: 'incidents.act',
    body: Disposal,
    answer: z.object({ disposed: count }),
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

export const HOOKS: Operations = {
  'POST /hooks/alertmanager': {
    summary: "Receive Alertmanager's webhook",
    right: 'incidents.act',
    body: alertmanager.Body,
    answer: Received,
  },
  'POST /hooks/grafana': {
    summary: "Receive Grafana's webhook",
    right: 'incidents.act',
    signature: 'X-Grafana-Alerting-Signature',
    body: grafana.Body,
    answer: Received,
  },
  'POST /hooks/pagerduty': {
    summary: "Receive PagerDuty's webhook",
    right: 'incidents.act',
    signature: 'X-PagerDuty-Signature',
    body: pagerDuty.Body,
    answer: Received,
  },
};
