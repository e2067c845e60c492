// Copies of parsed JSON. A search meets the same few texts in every run, and to copy one is quicker than to parse it.
import { isRecord } from '../src/data.ts';

/** Gives copies of some data, and walks only the lists and maps in it to make each. */
export function copierOf(data: unknown): () => unknown {
  if (Array.isArray(data)) {
    const items = data.map(copierOf);
    return () => items.map((copy) => copy());
  }
  if (!isRecord(data)) return () => data;
  const nested = Object.entries(data)
    .filter(([, value]) => typeof value === 'object' && value !== null)
    .map(([key, value]) => ({ key, copy: copierOf(value) }));
  return () => {
    const whole = { ...data };
    for (const { key, copy } of nested) whole[key] = copy();
    return whole;
  };
}

/** Whether some data is that JSON, key for key and in the same order. It is quicker than to write either out. */
export function isCopyOf(data: unknown, json: unknown): boolean {
  if (typeof json !== 'object' || json === null) return data === json;
  if (Array.isArray(json))
    return (
      Array.isArray(data) && data.length === json.length && json.every((item, at) => isCopyOf(data[at], item))
    );
  if (!isRecord(data) || data.constructor !== Object) return false;
  const keys = Object.keys(json);
  let at = 0;
  for (const key in data)
    if (key !== keys[at++] || !isCopyOf(data[key], Reflect.get(json, key))) return false;
  return at === keys.length;
}
