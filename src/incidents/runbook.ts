import { z } from 'zod';
import { Duration, FormatVersion, Text } from '../config/fields.ts';
import { PHASES } from '../plugin/action.ts';
import { Name } from '../names.ts';
import { UNIT_MS } from '../time.ts';

const MAX_STEPS = 100;

/** A duration as it is typed, or in milliseconds as an incident stores it. */
const StoredDuration = z
  .union(
    [Duration, z.strictObject({ ms: z.int() }).transform(({ ms }) => ms)],
    'must be a duration such as 30s, 5m or 2h',
  )
  .transform((ms) => ({ ms }));

export const ActionName = Name.describe("A shipped action, or a plug-in's.");

const Step = z.strictObject({
  id: Name,
  title: z.string().max(200).optional(),
  owner: Name,
  action: ActionName,
  phase: z.enum(PHASES).optional(),
  needs: z.preprocess((needs) => (typeof needs === 'string' ? [needs] : needs), z.array(Name)).optional(),
  approval: z.enum(['none', 'owner', 'second-person']).default('none'),
  guidance: z.string().max(10_000).optional(),
  /** How long an attempt may run, and how long its proof is then waited for. */
  timeout: StoredDuration.refine(
    ({ ms }) => ms > 0 && ms <= UNIT_MS.d,
    'must be above 0 and at most 24h',
  ).optional(),
  /** False if a later step undoes this one on purpose, so that its proof is not read again. */
  lasts: z.boolean().optional(),
  /** If its command fails, the team that owns it is shown the end of what that printed. */
  showOutput: z.boolean().optional(),
  with: z.record(z.string(), z.unknown()).default({}),
});
export type Step = z.infer<typeof Step> & { needs: string[] };

const Input = z.strictObject({
  description: z.string().optional(),
  default: Text.optional(),
  /** Personal data, which reports leave out. */
  private: z.boolean().default(false),
  /** It takes a list, which reaches a step as text with one value on each line. */
  many: z.boolean().optional(),
});

const Trigger = z.strictObject({
  /** Labels that must all match. */
  alert: z.record(z.string(), Text).refine((labels) => Object.keys(labels).length > 0, 'must name a label'),
  inputs: z.record(Name, Text).default({}),
});
export type Trigger = z.infer<typeof Trigger>;

/** A runbook file. What it parses to is also a valid runbook, which is how an incident keeps its own copy. */
export const Runbook = z.strictObject({
  version: FormatVersion,
  name: Name,
  description: z.string().optional(),
  /** How far back the incident's window starts, unless `--since` says otherwise. */
  since: StoredDuration.default({ ms: 3_600_000 }),
  inputs: z
    .record(
      Name,
      Input.nullable().transform((input) => input ?? Input.parse({})),
    )
    .default({}),
  triggers: z.array(Trigger).default([]),
  steps: z
    .array(Step)
    .min(1)
    .max(MAX_STEPS)
    .transform((steps): Step[] =>
      steps.map((step, index) => ({
        ...step,
        needs: step.needs ?? steps.slice(Math.max(0, index - 1), index).map(({ id }) => id),
      })),
    ),
});
export type Runbook = z.infer<typeof Runbook>;

/** Every step that must be satisfied before this one. In a cycle, that includes the step itself. */
export function ancestorsOf(steps: readonly Step[], step: Step): Set<string> {
  const found = new Set(step.needs);
  for (const id of found)
    for (const need of steps.find((other) => other.id === id)?.needs ?? []) found.add(need);
  return found;
}
