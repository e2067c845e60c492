// The fields of a call, named like `body.order.id`. For a tool, `args` is another word for `body`.
import { z } from 'zod';
import { isRecord } from '../src/data.ts';
import { memoized } from './memoized.ts';

export const Field = z
  .string()
  .regex(
    /^(path|body|args|(body|args|params|query|headers)\..+)$/,
    'must be path or body, or start with body., args., params., query. or headers.',
  );

export function fieldOf(call: object, field: string): unknown {
  let value: unknown = call;
  for (const step of stepsTo(field))
    value = typeof value === 'object' && value !== null ? Reflect.get(value, step) : undefined;
  return value;
}

/** A copy of some parts of a call that lacks these fields. `*` stands for any key or position. */
export function withoutFields(parts: unknown, fields: readonly string[]): unknown {
  return fields.reduce((rest, field) => without(rest, stepsTo(field)), parts);
}

const stepsTo = memoized((field): readonly string[] =>
  (field.startsWith('headers.') ? field.toLowerCase() : field.replace(/^args\b/, 'body')).split('.'),
);

function without(value: unknown, [step, ...rest]: readonly string[]): unknown {
  if (step === undefined) return undefined;
  const inner = (key: string, item: unknown): unknown =>
    step === '*' || step === key ? without(item, rest) : item;
  if (Array.isArray(value)) return value.map((item, index) => inner(String(index), item) ?? null);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, inner(key, item)]);
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}
