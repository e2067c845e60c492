import type { StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import { parse, parseAsync, type Parsed, problem } from '../config/problems.ts';
import { safeMessage } from '../errors.ts';
import { callWithin } from './calls.ts';

const SCHEMA_TIMEOUT_MS = 5000;

type Path = readonly PropertyKey[];

/** Checks data against a plug-in's Standard Schema, and never rejects. `prefix` is where the data sits. */
export async function validate<T>(
  schema: StandardSchemaV1<unknown, T>,
  data: unknown,
  prefix: Path,
): Promise<Parsed<T>> {
  const check = async (): Promise<Parsed<T>> =>
    isZod(schema)
      ? parseAsync(schema, data, prefix)
      : parsedOf(await schema['~standard'].validate(data), data, prefix);
  try {
    return await callWithin('its schema', SCHEMA_TIMEOUT_MS, z.custom<Parsed<T>>(), check);
  } catch (error) {
    return { ok: false, problems: [problem(prefix, `could not be checked. ${safeMessage(error)}`)] };
  }
}

/** The same, for a shipped schema. Those are zod's, and never wait. */
export function validateNow<T>(schema: StandardSchemaV1<unknown, T>, data: unknown, prefix: Path): Parsed<T> {
  if (isZod(schema)) return parse(schema, data, prefix);
  throw new TypeError('Only a zod schema can be checked at once.');
}

function isZod<T>(schema: StandardSchemaV1<unknown, T>): schema is z.ZodType<T> {
  return schema instanceof z.ZodType;
}

function parsedOf<T>(result: StandardSchemaV1.Result<T>, data: unknown, prefix: Path): Parsed<T> {
  if (!result.issues) return { ok: true, value: result.value };
  const problems = result.issues.map(({ path = [], message }) => {
    const keys = path.map((key) => (typeof key === 'object' ? key.key : key));
    const typed = keys.reduce<unknown>((value, key) => Object(value)[key], data);
    // Many libraries quote what was typed, which could be a secret in the wrong place.
    const cause = typeof typed === 'string' && typed.length > 3 ? message.replaceAll(typed, '…') : message;
    return problem([...prefix, ...keys], `is not valid: ${cause}`);
  });
  return { ok: false, problems };
}
