import { isRecord } from '../policy/projection.ts';

/** `$(inputs.agent)`. A reference has a dot and no space, so a script's own `$(date)` is left alone. */
const REFERENCE = /\$\((\w+\.[\w.@-]+)\)/g;

export function referencesIn(text: string): string[] {
  return [...text.matchAll(REFERENCE)].flatMap(([, name]) => name ?? []);
}

/** Fills references in one pass, so a value that looks like a reference stays text. */
export function fill(text: string, valueOf: (reference: string) => string): string {
  return text.replaceAll(REFERENCE, (_match, reference: string) => valueOf(reference));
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
