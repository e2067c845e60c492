import type { StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import { parse, parseAsync, type Parsed, problem } from '../config/problems.ts';

type Path = readonly PropertyKey[];

/** Checks data against any Standard Schema. `prefix` is where the data sits in a larger whole. */
export async function validate<T>(
  schema: StandardSchemaV1<unknown, T>,
  data: unknown,
  prefix: Path,
): Promise<Parsed<T>> {
  if (isZod(schema)) return parseAsync(schema, data, prefix);
  return parsedOf(await schema['~standard'].validate(data), data, prefix);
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
