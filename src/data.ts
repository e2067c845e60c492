// Reading data of which nothing is known yet.

import { NotJson, parseJson } from './json.ts';

// Most text is ruled out by its first character, which costs far less than a thrown SyntaxError.
const MAY_BE_JSON = /^\s*([[{"\d-]|true|false|null)/;

/** The data in a JSON text. Anything else, text that is not JSON included, is returned as it is. */
export function jsonOrText(value: unknown): unknown {
  if (typeof value !== 'string' || !MAY_BE_JSON.test(value)) return value;
  const data = parseJson(value);
  return data instanceof NotJson ? value : data;
}

/** A scalar as text, so that 7 and "7" get one pseudonym. */
export function scalarText(value: unknown): string | undefined {
  if (typeof value === 'string') return value;
  const isScalar = typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean';
  return isScalar ? String(value) : undefined;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value at a dotted path, such as `order.id`. */
export function valueAt(source: unknown, path: string): unknown {
  if (typeof source !== 'object' || source === null) return undefined;
  const dot = path.indexOf('.');
  return dot < 0
    ? Reflect.get(source, path)
    : valueAt(Reflect.get(source, path.slice(0, dot)), path.slice(dot + 1));
}

/** A copy of some data with `change` made to each string, which is told its path. */
export function mapText(
  data: unknown,
  change: (text: string, path: PropertyKey[]) => unknown,
  path: PropertyKey[] = [],
): unknown {
  if (typeof data === 'string') return change(data, path);
  if (Array.isArray(data)) return data.map((item, index) => mapText(item, change, [...path, index]));
  if (!isRecord(data)) return data;
  return Object.fromEntries(
    Object.entries(data).map(([key, value]) => [key, mapText(value, change, [...path, key])]),
  );
}

/** The maps in a list. Anything else has none. */
export function recordsIn(list: unknown): Record<string, unknown>[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

/** A text as a part of a regular expression. */
export function escapeRegExp(text: string): string {
  return text.replaceAll(/[$()*+./?[\\\]^{|}]/g, '\\$&');
}
