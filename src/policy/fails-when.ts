import { z } from 'zod';
import { type Pattern, regularExpression } from './pattern.ts';

const FieldRule = z
  .strictObject({
    /** A dotted path in the result. With neither key below, the call failed if the field holds anything. */
    field: z.string().min(1),
    equals: z.union([z.string(), z.number(), z.boolean(), z.null()]).optional(),
    matches: regularExpression().optional(),
  })
  .refine(({ equals, matches }) => equals === undefined || !matches, 'takes `equals` or `matches`, not both');
export type FieldRule = z.infer<typeof FieldRule>;

const Rule = z.union([regularExpression(), FieldRule]);

/** What marks a tool's result as a failure: a pattern in its text, a rule on a field, or any of several. */
export const FailsWhen = z.union(
  [regularExpression(), FieldRule, z.array(Rule).min(1)],
  'must be a regular expression, { field, equals } or { field, matches }, or a list of them',
);
export type FailsWhen = z.infer<typeof FailsWhen>;

export function rulesIn(failsWhen: FailsWhen | undefined): (Pattern | FieldRule)[] {
  if (failsWhen === undefined) return [];
  return Array.isArray(failsWhen) ? failsWhen : [failsWhen];
}
