// The keys of a tool's policy that stop a write before it is sent.
import { z } from 'zod';
import { Duration } from '../duration.ts';
import { suggest } from '../names.ts';
import { UNIT_MS } from '../time.ts';
import type { FieldTypes } from './value-types.ts';

export const MAX_PERIOD_MS = 3653 * UNIT_MS.d;
export const MAX_LIMITS = 5;

const Period = Duration.pipe(
  z.number().min(1, 'must be more than zero').max(MAX_PERIOD_MS, 'must be ten years or less'),
);

/** For how long an identity gets one write, or `job`: within one `workId`. */
export const Once = z.union([z.literal('job'), Period], 'must be `job`, or a duration such as 12h or 30d');

const Limit = z
  .strictObject({
    calls: z.int().min(1).optional(),
    /** The argument whose values are added up. */
    sum: z.string().min(1).optional(),
    max: z.number().positive().max(Number.MAX_SAFE_INTEGER).optional(),
    per: Period,
  })
  .refine(
    ({ calls, sum, max }) => (calls ? !sum && !max : sum && max),
    'must be { calls, per } or { sum, max, per }. For both, give a list',
  );
export type Limit = z.infer<typeof Limit>;

export const Limits = z.union(
  [Limit, z.array(Limit).min(1).max(MAX_LIMITS)],
  `must be { calls, per } or { sum, max, per }, or a list of up to ${MAX_LIMITS} of them`,
);

/** Which of the two only notes what it would refuse. */
export const Observe = z.union(
  [z.boolean(), z.enum(['once', 'limit'])],
  'must be `once`, `limit`, or true for both',
);

interface Prevention {
  effect: string;
  args: FieldTypes;
  once?: z.infer<typeof Once> | undefined;
  limit?: z.infer<typeof Limits> | undefined;
  observe?: z.infer<typeof Observe> | undefined;
}

export function limitsOf({ limit = [] }: Pick<Prevention, 'limit'>): Limit[] {
  return [limit].flat();
}

export function checkPrevention(tool: Prevention, context: z.RefinementCtx): void {
  const complain = (key: string, message: string): void =>
    context.addIssue({ code: 'custom', path: [key], message });
  for (const key of ['once', 'limit'] as const)
    if (tool[key] && tool.effect === 'read') complain(key, 'is for a write, and this tool is a read');
  if (tool.observe && !(tool.observe === true ? (tool.once ?? tool.limit) : tool[tool.observe]))
    complain('observe', 'names what this tool does not have. Give it `once` or `limit`');

  const [summed, other] = new Set(limitsOf(tool).flatMap(({ sum }) => sum ?? []));
  if (other) complain('limit', 'may add up only one argument');
  // A claim stores the amount, and only a declared field may be stored.
  const numbers = summed ? numbersIn(tool.args) : [];
  if (summed && !numbers.includes(summed))
    complain('limit', `must add up an \`int\` or \`number\` field of \`args\`. ${suggest(summed, numbers)}`);
}

/** The paths of the fields that hold one number each. */
function numbersIn(types: FieldTypes, prefix = ''): string[] {
  return Object.entries(types).flatMap(([field, type]) => {
    if (typeof type !== 'object') return [];
    if ('fields' in type) return numbersIn(type.fields, `${prefix}${field}.`);
    return 'int' in type || 'number' in type ? [prefix + field] : [];
  });
}
