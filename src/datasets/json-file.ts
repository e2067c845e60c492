import type { z } from 'zod';
import { readTextFile, shownPath, writeWhole } from '../config/files.ts';
import { parse } from '../config/problems.ts';
import { InputError } from '../errors.ts';
import { jsonOrText } from '../data.ts';

/** Reads a JSON file that Firebreak wrote. */
export function readJsonFile<T>(path: string, schema: z.ZodType<T>): T {
  const text = readTextFile(path, Infinity);
  const data = jsonOrText(text);
  if (data === text)
    throw new InputError(`${shownPath(path)}: this is not JSON. Restore the file, or write it again.`);
  const parsed = parse(schema, data);
  if (parsed.ok) return parsed.value;
  throw new InputError(`${shownPath(path)}: ${parsed.problems[0]?.message}`);
}

export function writeJsonFile(path: string, data: unknown): void {
  writeWhole(path, `${JSON.stringify(data, null, 2)}\n`);
}
