import { z } from 'zod';
import { Case, CaseId } from '../../datasets/case.ts';
import { Verb } from '../../incidents/decisions.ts';
import { Inputs } from '../../incidents/incident.ts';
import { Disposal } from '../../incidents/review.ts';
import { Code, TraceEvent, TraceId } from '../../policy/event.ts';
import { HaltScope } from '../../policy/halt.ts';
import { Sensitivity } from '../../policy/policy.ts';
import { Role } from '../../policy/roles.ts';
import { AuditQuery } from '../routes/access.ts';
import { State } from '../routes/datasets.ts';
import { Listing } from '../routes/incidents.ts';

// The routes parse no answer, so these schemas only describe them. A test holds each to a real answer.

export const text = z.string();
export const count = z.int().min(0);
export const time = z.number().describe('Milliseconds since 1970, UTC.');
/** An object whose fields the description leaves open. */
export const details = z.looseObject({});
const texts = z.array(text);
const flag = z.boolean();

export const Failure = z
  .object({ error: text.describe('The cause and the next step. It never quotes a payload.') })
  .meta({ id: 'Error' });

export const Event = TraceEvent.meta({ id: 'Event' });

export const Token = z
  .object({
    id: text,
    name: text,
    role: Role,
    createdAt: time,
    expiresAt: time.nullable(),
    revokedAt: time.nullable(),
  })
  .meta({ id: 'Token' });

export const AuditEntry = z
  .object({
    seq: count,
    at: time,
    actor: text,
    action: text,
    object: text.nullable(),
    purpose: text.nullable(),
    outcome: AuditQuery.shape.outcome.unwrap(),
    hash: text,
  })
  .meta({ id: 'AuditEntry' });

export const ChainCheck = z.object({
  head: z.object({ seq: count, hash: text }),
  problems: z.array(
    z.object({ seq: count, problem: z.enum(['edited', 'missing', 'rewritten']), rows: count }),
  ),
});

export const Session = z.object({
  name: text,
  role: Role,
  mayAct: flag,
  mayHalt: flag,
  teams: texts,
  actsFor: texts,
  isDrill: flag,
  now: time,
});

const Proof = z.object({ status: z.enum(['holds', 'pending', 'partial', 'refuted', 'none']), detail: text });

export const Agent = z
  .object({
    name: text,
    expectedReplicas: count,
    halts: z.array(z.object({ holder: text, scope: HaltScope, epoch: count, placedAt: time, proof: Proof })),
    replicas: z.array(
      z.object({
        name: text,
        isLive: flag,
        mode: text,
        promptVersion: text.nullable(),
        release: text.nullable(),
        writesInFlight: count,
        standing: z.enum(['acknowledged', 'lapsed', 'awaited', 'not-enforcing', 'out-of-reach']).nullable(),
      }),
    ),
  })
  .meta({ id: 'Agent' });

export const Opened = z
  .object({ id: text, outcome: z.enum(['opened', 'joined', 'duplicate']) })
  .meta({ id: 'Opened' });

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

export const PlannedStep = StepOutline.extend({ plan: text.optional(), error: text.optional() });

const Step = StepOutline.extend({
  ...WaitingStep.shape,
  title: text,
  phase: text,
  agent: text.nullable(),
  guidance: text.nullable(),
  awaits: texts,
  plan: z.object({ summary: text, digest: text.describe('Send it as `plan` to approve.') }).nullable(),
  proof: text.nullable(),
  approvedBy: text.nullable(),
  startedAt: time.nullable(),
  endedAt: time.nullable(),
  takes: z.array(Verb).describe("The decisions that the step's state allows."),
  mine: z.array(Verb).describe('Those of them that the caller may make.'),
}).meta({ id: 'Step' });

const IncidentHead = z.object({ id: text, state: IncidentState, runbook: text, openedAt: time });

export const IncidentSummary = IncidentHead.extend({
  steps: count,
  stepsEnded: count,
  waiting: z.array(WaitingStep),
}).meta({ id: 'IncidentSummary' });

export const Incident = IncidentHead.extend({
  inputs: Inputs,
  startedBy: text,
  endedAt: time.nullable(),
  windowStart: time,
  windowEnd: time.nullable(),
  agents: texts,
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

export const Effect = z
  .object({
    id: text,
    at: time,
    agent: text,
    tool: text,
    outcome: z.enum(['ok', 'unknown', 'failed']),
    repeats: text.nullable().describe('The earlier write that this one repeats.'),
    trace: TraceId,
    hasGap: flag,
    args: details,
    result: details,
    disposition: Disposal.shape.disposition.nullable(),
    decidedBy: text.nullable(),
  })
  .meta({ id: 'Effect' });

export const withheld = count
  .optional()
  .describe("Traces left out, since their class is above the caller's.");

export const TraceSummary = z
  .object({ id: TraceId, agent: text, startedAt: time, events: count, sensitivity: Sensitivity })
  .meta({ id: 'TraceSummary' });

const Examination = z.object({
  id: TraceId,
  agent: text,
  outcome: z.enum([...Code.options, 'unfinished']),
  time: details,
  firstFailure: details.optional(),
  hiddenTimeouts: z.array(details),
  gaps: z.array(z.unknown()),
  replay: z.object({ possible: flag, obstacles: texts, caveats: texts }),
});

export const Waterfall = Examination.extend({ gaps: texts, spans: z.array(details) });

export const Diagnosis = z.object({
  traces: count,
  totals: z.object({ withFailure: count, withHiddenTimeout: count, withGap: count, replayable: count }),
  repeatedWrites: z.array(z.object({ tool: text, count, traces: z.array(TraceId) })),
  uncheckedWrites: count,
  details: z.array(Examination),
  withheld,
});

export const PurgePlan = z.object({
  selector: details,
  stores: z.array(z.object({ name: text, found: count.nullable(), detail: text })),
  skipped: texts,
  holds: z.array(z.object({ id: text, owner: text })),
  outOfReach: texts,
});

export const Receipt = z
  .object({
    id: text,
    incident: text.nullable(),
    step: text.nullable(),
    requestedBy: text,
    requestedAt: time,
    hasPassed: flag.describe('Whether every store has had its turn.'),
    stores: z.array(
      z.object({
        name: text,
        state: text,
        found: count.nullable(),
        left: count.nullable(),
        detail: text,
        acceptedBy: text.nullable(),
        needsAcceptance: flag,
      }),
    ),
    withdrawnCases: texts,
    outOfReach: texts,
  })
  .meta({ id: 'Receipt' });

export const Hold = z
  .object({
    id: text,
    owner: text,
    reason: text,
    scope: details.nullable(),
    placedBy: text,
    placedAt: time,
    releasedBy: text.nullable(),
    releasedAt: time.nullable(),
  })
  .meta({ id: 'Hold' });

export const CaseSummary = z
  .object({
    ...Case.pick({ slice: true, failureClass: true, sensitivity: true }).partial().shape,
    id: CaseId,
    state: State.unwrap(),
    kind: text.optional(),
    runs: text.optional(),
    createdAt: time,
    decidedBy: text.nullable(),
  })
  .meta({ id: 'CaseSummary' });

export const FiledCase = CaseSummary.extend({ isNew: flag, obstacles: texts }).meta({ id: 'FiledCase' });
