import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { z } from 'zod';
import { parse } from '../config/problems.ts';
import { shownPath, unreadable } from '../config/yaml-file.ts';
import { errorCode, InputError } from '../errors.ts';
import { jsonOrText } from '../policy/json.ts';

/** Reads a JSON file that Firebreak wrote. */
export function readJsonFile<T>(path: string, schema: z.ZodType<T>): T {
  let text: string;
  try {
    text = new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw unreadable(path, error);
  }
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

/** A reader sees the old file or the new one, and never half of it. */
export function writeWhole(path: string, text: string): void {
  const draft = `${path}.${process.pid}.draft`;
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(draft, text);
    renameSync(draft, path);
  } catch (error) {
    throw new InputError(
      `${shownPath(path)}: the file cannot be written (${errorCode(error)}). Check the path.`,
    );
  }
}
