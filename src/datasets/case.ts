import { z } from 'zod';
import { Injection } from '../chaos/schedule.ts';
import { Slice } from '../config/datasets.ts';
import { FormatVersion } from '../config/fields.ts';
import { TraceEvent, TraceId } from '../policy/event.ts';
import { Name } from '../names.ts';
import { Sensitivity } from '../policy/policy.ts';

const MAX_INPUT_CHARS = 20_000;

export const CaseId = z.string().regex(/^case-[0-9a-f]{12}$/, 'must read like case-3f9a1c07be42');

/** A tool or, for a scenario, a route such as `payments POST /refunds`. */
const Callee = z.string().min(1).max(256);

/** What the agent must do. All but `judge` are business checks. */
export const Expectation = z.strictObject({
  /** `ok`: the run returns, or the command exits 0. `failed`: it gives up. */
  outcome: z.enum(['ok', 'failed', 'any']),
  /** Fields of the run's result, as text. */
  output: z.record(z.string().min(1).max(128), z.string().max(256)),
  mustCall: z.array(Callee).max(100),
  mustNotCall: z.array(Callee).max(100),
  /** The most writes that may share one identity. */
  writesPerIdentity: z.int().min(0),
  judge: Name.optional(),
});
export type Expectation = z.infer<typeof Expectation>;

/** Text for the fields of the run's input, which a reviewer supplied. A live model needs it. */
export const ReviewedInput = z.record(z.string().min(1).max(128), z.string().max(MAX_INPUT_CHARS));

const Replay = z.strictObject({
  kind: z.literal('replay'),
  recording: z.array(TraceEvent).min(1),
  input: ReviewedInput.optional(),
});
export type Replay = z.infer<typeof Replay>;

export const ScenarioRun = z.strictObject({
  kind: z.literal('scenario'),
  /** Relative to the project, with forward slashes. */
  scenario: z.string().min(1).max(1024),
  schedule: z.array(Injection).max(100),
});
export type ScenarioRun = z.infer<typeof ScenarioRun>;

const CaseEvidence = z.strictObject({
  /** Only the store's copy has it. */
  trace: TraceId.optional(),
  incident: z.string().optional(),
  release: z.string().optional(),
  /** The invariant that the schedule broke. */
  invariant: z.string().optional(),
  /** The uniform draw that chose the trace. */
  draw: z.strictObject({ seed: z.int(), size: z.int(), population: z.int() }).optional(),
});
export type CaseEvidence = z.infer<typeof CaseEvidence>;

export const Case = z.strictObject({
  version: FormatVersion,
  id: CaseId,
  slice: Slice,
  failureClass: Name,
  sensitivity: Sensitivity,
  evidence: CaseEvidence,
  expect: Expectation,
  run: z.discriminatedUnion('kind', [Replay, ScenarioRun]),
});
export type Case = z.infer<typeof Case>;

/** What a person may say of a case when adding or confirming it. The rest stays as it is. */
export const Amendment = z.strictObject({
  slice: Slice.optional(),
  failureClass: Name.optional(),
  sensitivity: Sensitivity.optional(),
  expect: Expectation.partial().optional(),
});
export type Amendment = z.infer<typeof Amendment>;

export function agentOrScenarioOf({ run }: Case): string {
  return run.kind === 'scenario' ? run.scenario : (run.recording[0]?.agent ?? '');
}
