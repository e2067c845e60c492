import { z } from 'zod';
import { type Pattern, regularExpression } from './pattern.ts';

/** What a replay's stand-in for a private value looks like: a named shape, or a template with `#` for a digit. */
export type Shape = string;

/** The field under which a value that is not an object is declared and stored, such as a text or a list. */
export const WHOLE_VALUE = '$value';

/** All that is stored of a `prose` field: that it held text. */
export const PROSE = '[prose]';

/** What a field may hold. There is no free-string type, so prose has no way into the store. */
export type ValueType =
  | 'bool'
  | 'date'
  | 'pseudonym'
  | 'reference'
  | 'prose'
  | { pseudonym: Shape }
  | { reference: Shape }
  | { int: [number, number] }
  | { number: [number, number] }
  | { enum: (string | number)[] }
  | { pattern: Pattern; maxLength: number }
  | { list: ValueType; maxItems: number }
  | { fields: FieldTypes };

/** The allowlist of one object: the fields that may be stored, and what each may hold. */
export interface FieldTypes {
  [field: string]: ValueType;
}

function range(bound: z.ZodNumber): z.ZodType<[number, number]> {
  return z
    .tuple([bound, bound], 'must be [lowest, highest]')
    .refine(([lowest, highest]) => lowest <= highest, 'must give the lowest value first');
}

const Shape = z
  .string()
  .max(64)
  .regex(
    /^(email|uuid|url|number)$|#/,
    'must be email, uuid, url, number or a template such as "ORD-######"',
  );

export const ValueType: z.ZodType<ValueType> = z.lazy(() =>
  z.union(
    [
      z.enum(['bool', 'date', 'pseudonym', 'reference', 'prose']),
      z.strictObject({ pseudonym: Shape }),
      z.strictObject({ reference: Shape }),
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
    'must be bool, date, pseudonym or reference (prose, for text that is not kept), or a map with one of pseudonym, reference, int, number, enum, pattern, list or fields',
  ),
);

export const FieldTypes: z.ZodType<FieldTypes> = z.record(z.string().min(1).max(64), ValueType);
