// Copies of parsed JSON. A search meets the same few texts in every run, and to copy one is quicker than to parse it.
import { isRecord } from '../src/data.ts';

export function copyOf(data: unknown): unknown {
  if (Array.isArray(data)) return data.map(copyOf);
  if (!isRecord(data)) return data;
  const copy = { ...data };
  for (const key in copy) copy[key] = copyOf(copy[key]);
  return copy;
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
