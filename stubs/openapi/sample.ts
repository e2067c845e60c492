import type { Resolve } from '../../src/config/openapi/document.ts';
import { isRecord, recordsIn } from '../../src/data.ts';

/** Below this depth only what a schema requires is made, since Stripe's objects all lead to each other. */
const OPTIONAL_DEPTH = 3;
const MAX_DEPTH = 12;
const MAX_VALUES = 20_000;

/** A made-up value in one of these would tell the agent that its call failed. */
const SIGNALS_FAILURE = /^(errors?|error_?(code|message)|failure_\w+|deleted)$/i;
const SIGNALS_SUCCESS = /^(ok|success(ful)?|succeeded)$/i;

const FORMATS: Record<string, string> = {
  'date-time': '2026-01-01T00:00:00Z',
  date: '2026-01-01',
  time: '00:00:00Z',
  email: 'someone@example.com',
  uri: 'https://example.com/',
  url: 'https://example.com/',
  uuid: '00000000-0000-4000-8000-000000000001',
  hostname: 'example.com',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
  byte: 'c2FtcGxl',
};

const IMPLIED_FORMATS: [RegExp, string][] = [
  [/(^|_)e_?mails?(_address(es)?)?$/, 'email'],
  [/(^|_)ur[il]s?$/, 'url'],
  [/_at$/, 'date-time'],
  [/(^|_)date$/, 'date'],
];

/**
 * A value that fits a JSON Schema, from its examples where it has any. It is the same each time.
 * @param wants `required` leaves out each property that may be left out.
 */
export function sampleOf(schema: unknown, resolve: Resolve, wants: 'all' | 'required' = 'all'): unknown {
  let values = 0;

  function sample(node: unknown, name: string, depth: number, open: readonly unknown[]): unknown {
    const own = resolve(node);
    const stated = statedIn(own);
    if (stated !== undefined) return stated;
    if (open.includes(own) || depth > MAX_DEPTH || ++values > MAX_VALUES) return undefined;
    const inner = (part: unknown, key = name, deeper = 0): unknown =>
      sample(part, key, depth + deeper, [...open, own]);

    const choice = recordsIn(own.oneOf ?? own.anyOf).find((one) => one.type !== 'null');
    const parts = [...recordsIn(own.allOf), ...(choice ? [choice] : [])].map((part) => inner(part));
    const plain = parts.find((part) => !isRecord(part));
    if (plain !== undefined) return plain;

    const type = typeOf(own) ?? (parts.length > 0 || depth === 0 ? 'object' : 'string');
    if (type === 'array') {
      const item = inner(own.items, name, 1);
      const length = Math.min(Number(own.minItems) || 1, Number(own.maxItems ?? 100));
      return item === undefined ? [] : Array.from({ length }, () => item);
    }
    if (type !== 'object') return scalar(type, own, name);
    const isBrief = wants === 'required' || depth >= OPTIONAL_DEPTH;
    const fields = Object.entries(resolve(own.properties)).flatMap(([key, property]) => {
      const isRequired = Array.isArray(own.required) && own.required.includes(key);
      const isUnwanted = isBrief || SIGNALS_FAILURE.test(key);
      if (!isRequired && (isUnwanted || resolve(property).writeOnly === true)) return [];
      if (isUnwanted && wants === 'all' && isNullable(resolve(property))) return [[key, null]];
      const value = inner(property, key, 1);
      if (SIGNALS_FAILURE.test(key) && Array.isArray(value)) return [[key, []]];
      return value === undefined && !isRequired ? [] : [[key, value ?? null]];
    });
    return Object.assign({}, ...parts, Object.fromEntries(fields));
  }

  return sample(schema, 'text', 0, []);
}

function statedIn({
  const: only,
  example,
  examples,
  default: usual,
  enum: allowed,
}: Record<string, unknown>): unknown {
  const first = (list: unknown): unknown =>
    Array.isArray(list) ? list.find((one) => one !== null) : undefined;
  return only ?? example ?? first(examples) ?? usual ?? first(allowed);
}

function typeOf({ type, properties, items }: Record<string, unknown>): unknown {
  const stated = Array.isArray(type) ? (type.find((one) => one !== 'null') ?? 'null') : type;
  return stated ?? (properties ? 'object' : items ? 'array' : undefined);
}

function isNullable({ nullable, type, anyOf, oneOf }: Record<string, unknown>): boolean {
  return (
    nullable === true || [type, ...recordsIn(anyOf ?? oneOf).map((one) => one.type)].flat().includes('null')
  );
}

function scalar(type: unknown, schema: Record<string, unknown>, name: string): unknown {
  if (type === 'null') return null;
  if (type === 'boolean') return SIGNALS_SUCCESS.test(name);
  if (type === 'integer' || type === 'number') {
    const { minimum = 1, maximum = Infinity, exclusiveMinimum } = schema;
    const least =
      typeof exclusiveMinimum === 'number'
        ? exclusiveMinimum + 1
        : Number(minimum) + Number(exclusiveMinimum === true);
    return Math.min(Math.max(least, 1), Number(maximum));
  }
  const formatted = Object.entries(FORMATS).find(([format]) => format === schema.format)?.[1];
  const length = Math.min(Number(schema.minLength ?? 0), 1000);
  return (
    formatted ??
    textFor(name)
      .padEnd(length, '0')
      .slice(0, Number(schema.maxLength ?? Infinity))
  );
}

/** Made-up text for a field, in the form that its name implies. */
export function textFor(name: string): string {
  const words = name.replaceAll(/(?<=[a-z])(?=[A-Z])|-/g, '_').toLowerCase();
  const [, format = ''] = IMPLIED_FORMATS.find(([pattern]) => pattern.test(words)) ?? [];
  return FORMATS[format] ?? `${name}-1`;
}
