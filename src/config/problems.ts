import { z } from 'zod';
import { InputError } from '../errors.ts';
import { valueAt } from '../data.ts';
import { suggest } from '../names.ts';

/** One thing that is wrong with some input, and where. */
export interface Problem {
  path: readonly PropertyKey[];
  message: string;
}

export type Parsed<T> = { ok: true; value: T } | { ok: false; problems: Problem[] };

const MAX_PROBLEMS = 20;

/** A problem whose message starts with its place: `steps[1].owner is required.` */
export function problem(path: readonly PropertyKey[], complaint: string): Problem {
  const place = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('');
  const sentence = `${place.replace(/^\./, '') || 'the top level'} ${complaint}`;
  return { path, message: /[.?]$/.test(sentence) ? sentence : `${sentence}.` };
}

/** The complaint about a name that should be one of `known`. */
export function notOneOf(what: string, typed: string, known: readonly string[]): string {
  return `names an unknown ${what}, "${typed.slice(0, 64)}". ${suggest(typed, known)}`;
}

/** Parses with messages that a person can act on. `prefix` is where the data sits in a larger whole. */
export function parse<T>(
  schema: z.ZodType<T>,
  data: unknown,
  prefix: readonly PropertyKey[] = [],
): Parsed<T> {
  return parsedOf(schema.safeParse(data, { error: complaintAbout }), prefix);
}

export async function parseAsync<T>(
  schema: z.ZodType<T>,
  data: unknown,
  prefix: readonly PropertyKey[] = [],
): Promise<Parsed<T>> {
  return parsedOf(await schema.safeParseAsync(data, { error: complaintAbout }), prefix);
}

function parsedOf<T>(result: z.ZodSafeParseResult<T>, prefix: readonly PropertyKey[]): Parsed<T> {
  if (result.success) return { ok: true, value: result.data };
  const problems = result.error.issues.flatMap((issue) => problemsOf(issue, prefix));
  return { ok: false, problems: problems.slice(0, MAX_PROBLEMS) };
}

/** Parses input that has no file and line, such as a flag or a request's body. */
export function parseOrThrow<T>(schema: z.ZodType<T>, data: unknown, what: string): T {
  return valueOrThrow(parse(schema, data, [what]));
}

export function valueOrThrow<T>(parsed: Parsed<T>): T {
  if (parsed.ok) return parsed.value;
  throw new InputError(parsed.problems.map(({ message }) => message).join('\n'));
}

const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map of keys and values',
  record: 'a map of keys and values',
};

function complaintAbout(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return 'is required';
  if (issue.code === 'invalid_type') {
    return `${issue.input === null ? 'is empty, and ' : ''}must be ${KINDS[issue.expected] ?? issue.expected}`;
  }
  if (issue.code === 'invalid_value') return choose(issue.input, issue.values.map(String));
  if (issue.code === 'unrecognized_keys' && issue.inst instanceof z.ZodObject) {
    const known = Object.keys(issue.inst.shape);
    return issue.keys.map((key) => `is not a known key. ${suggest(key, known)}`).join('\n');
  }
  if (issue.code === 'invalid_union' && issue.inst instanceof z.ZodDiscriminatedUnion) {
    const key = issue.inst.def.discriminator;
    const known = [...(issue.inst._zod.propValues[key] ?? [])].map(String);
    return choose(valueAt(issue.input, key), known);
  }
  if (issue.code === 'too_small') return `must ${bound('least', issue.minimum, issue.origin)}`;
  if (issue.code === 'too_big') return `must ${bound('most', issue.maximum, issue.origin)}`;
  if (issue.code === 'invalid_format') return `must be a valid ${issue.format}`;
  return 'is not valid';
}

// The typed value is never repeated: it could be a secret in the wrong place.
export function choose(typed: unknown, known: string[]): string {
  const hint = typeof typed === 'string' ? suggest(typed, known) : '';
  return `must be one of ${known.join(', ')}.${hint.startsWith('Did') ? ` ${hint}` : ''}`;
}

function bound(end: 'least' | 'most', limit: number | bigint, origin: string): string {
  if (origin !== 'array' && origin !== 'string') return `be at ${end} ${limit}`;
  if (end === 'least' && limit === 1) return 'not be empty';
  return `have at ${end} ${limit} ${origin === 'array' ? 'items' : 'characters'}`;
}

function problemsOf(issue: z.core.$ZodIssue, prefix: readonly PropertyKey[]): Problem[] {
  const path = [...prefix, ...issue.path];
  if (issue.code === 'unrecognized_keys') {
    const complaints = issue.message.split('\n');
    return issue.keys.map((key, index) => problem([...path, key], complaints[index] ?? issue.message));
  }
  if (issue.code === 'invalid_key') return issue.issues.flatMap((inner) => problemsOf(inner, path));
  if (issue.code === 'invalid_union') {
    const [meant, other] = issue.errors.filter(wasMeant);
    if (meant && !other) return meant.flatMap((inner) => problemsOf(inner, path));
  }
  return [problem(path, issue.message)];
}

/** Whether the input has this branch's outline, so that the branch's own complaints are the useful ones. */
function wasMeant(branch: z.core.$ZodIssue[]): boolean {
  return branch.every((issue) => issue.path.length > 0);
}
