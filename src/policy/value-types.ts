import { z } from 'zod';

/** What a field may hold. There is no free-string type, so prose has no way into the store. */
export type ValueType =
  | 'bool'
  | 'date'
  | 'pseudonym'
  | 'reference'
  | { int: [number, number] }
  | { number: [number, number] }
  | { enum: (string | number)[] }
  | { pattern: RegExp; maxLength: number }
  | { list: ValueType; maxItems: number }
  | { fields: FieldTypes };

/** The allowlist of one object: the fields that may be stored, and what each may hold. */
export interface FieldTypes {
  [field: string]: ValueType;
}

/** A regular expression written as text. `frame` may anchor it. */
export function regularExpression(frame = (source: string): string => source): z.ZodType<RegExp, string> {
  return z.string().transform((source, context) => {
    try {
      // Compiled alone first, since `a)|(b` is valid once framed and would escape its anchors.
      return new RegExp(frame(new RegExp(source).source));
    } catch {
      context.addIssue({ code: 'custom', message: 'is not a valid regular expression' });
      return z.NEVER;
    }
  });
}

function range(bound: z.ZodNumber): z.ZodType<[number, number]> {
  return z
    .tuple([bound, bound], 'must be [lowest, highest]')
    .refine(([lowest, highest]) => lowest <= highest, 'must give the lowest value first');
}

export const ValueType: z.ZodType<ValueType> = z.lazy(() =>
  z.union(
    [
      z.enum(['bool', 'date', 'pseudonym', 'reference']),
      z.strictObject({ int: range(z.int()) }),
      z.strictObject({ number: range(z.number()) }),
      z.strictObject({ enum: z.array(z.union([z.string(), z.number()])).min(1) }),
      z.strictObject({
        pattern: regularExpression((source) => `^(?:${source})$`),
        maxLength: z.int().min(1).max(256).default(64),
      }),
      z.strictObject({ list: ValueType, maxItems: z.int().min(1).max(1000).default(100) }),
      z.strictObject({ fields: FieldTypes }),
    ],
    'must be bool, date, pseudonym or reference, or a map with one of int, number, enum, pattern, list or fields',
  ),
);

export const FieldTypes: z.ZodType<FieldTypes> = z.record(z.string().min(1).max(64), ValueType);
