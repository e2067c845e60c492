import { z } from 'zod';
import { digest } from '../digest.ts';
import { FailsWhen } from './fails-when.ts';
import { checkPrevention, Limits, Observe, Once } from './prevention.ts';
import { FieldTypes } from './value-types.ts';

/** From least to most sensitive. */
export const Sensitivity = z.enum(['public', 'internal', 'confidential', 'restricted']);
export type Sensitivity = z.infer<typeof Sensitivity>;

export const Effect = z.enum(['read', 'write']);
export type Effect = z.infer<typeof Effect>;

const ToolKeys = z.strictObject({
  effect: Effect.default('write'),
  /** The arguments that make two writes the same business act. Without it, all of them do. */
  identity: z.array(z.string().min(1)).min(1).optional(),
  /** The service's promise that two writes with one idempotency key take effect once. */
  honoursKey: z.boolean().optional(),
  failsWhen: FailsWhen.optional(),
  sensitivity: Sensitivity.default('internal'),
  args: FieldTypes.default({}),
  result: FieldTypes.default({}),
  once: Once.optional(),
  limit: Limits.optional(),
  observe: Observe.optional(),
  /** Where the service lists its own records. A guard passes over it unread. */
  records: z.unknown().optional(),
  /** How to take a write back. A guard passes over it unread. */
  reverse: z.unknown().optional(),
});

export const ToolPolicy = ToolKeys.superRefine(checkPrevention);
export type ToolPolicy = z.infer<typeof ToolPolicy>;

export const AgentPolicy = z.strictObject({
  sensitivity: Sensitivity.default('internal'),
  input: FieldTypes.default({}),
  output: FieldTypes.default({}),
});
export type AgentPolicy = z.infer<typeof AgentPolicy>;

/** The allowlist. Whatever it does not name is dropped, or becomes a pseudonym if it is a name. */
export interface Policy {
  agents: Record<string, AgentPolicy>;
  tools: Record<string, ToolPolicy>;
  models: string[];
  /** The names of other libraries' spans that may be stored. */
  stages: string[];
}

const SHAPES_NO_EVENT: Partial<ToolPolicy> = {
  once: undefined,
  limit: undefined,
  observe: undefined,
  records: undefined,
  reverse: undefined,
};

/** A short digest of everything in the policy that shapes an event. */
export function policyDigest({ agents, tools, models, stages }: Policy): string {
  const captured = Object.entries(agents).map(([name, agent]) => [
    name,
    [agent.sensitivity, agent.input, agent.output],
  ]);
  const shaping = Object.entries(tools).map(([name, tool]) => [name, { ...tool, ...SHAPES_NO_EVENT }]);
  const text = JSON.stringify([Object.fromEntries(captured), Object.fromEntries(shaping), models, stages]);
  return digest(JSON.parse(text)).slice(0, 16);
}

/** The highest of some classes, or the default class if there is none. */
export function highestSensitivity(classes: readonly (Sensitivity | undefined)[]): Sensitivity {
  return Sensitivity.options.findLast((option) => classes.includes(option)) ?? 'internal';
}
