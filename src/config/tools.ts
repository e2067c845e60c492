// The keys of a tool that only the server and the worker read: `records` and `reverse`.
import { z } from 'zod';
import { mapText } from '../data.ts';
import { ToolPolicy } from '../policy/policy.ts';
import { declaredFields } from '../policy/projection.ts';
import type { ValueType } from '../policy/value-types.ts';
import { foreignReferenceIn, namesIn, referencesIn } from '../template.ts';
import { Duration, Text } from './fields.ts';
import { notOneOf, type Problem, problem } from './problems.ts';
import { Address, CommandRequest, HttpRequest, RequestHeaders } from './requests.ts';

const Key = z.string().min(1);
const PerSecond = z.number().positive().max(10_000);

const Paging = z.union(
  [
    /** The answer has a cursor at this path. */
    z.strictObject({ param: Key, cursor: Key, more: Key.optional() }),
    /** The cursor is this field of the page's last record. */
    z.strictObject({ param: Key, last: Key, more: Key.optional() }),
    /** `param` counts pages or records, until a page is empty. */
    z.strictObject({
      param: Key,
      counts: z.enum(['pages', 'records']),
      from: z.int().min(0).optional(),
      more: Key.optional(),
    }),
    /** The answer has the next page's address at this path. */
    z.strictObject({ link: Key, more: Key.optional() }),
  ],
  'must be { param, cursor }, { param, last }, { param, counts: pages | records } or { link }',
);
export type Paging = z.infer<typeof Paging>;

export const Records = z.strictObject({
  /** Without it, only an export can be reconciled. */
  url: Address.optional(),
  headers: RequestHeaders,
  /** Where the array is in an answer. Without it, the answer is the array. */
  list: Key.optional(),
  paging: Paging.optional(),
  perSecond: PerSecond.default(50),
  /** For each field of the policy, such as `args.order_id`, where a record has it. Default: under the same name. */
  fields: z.record(Key, Key).optional(),
  /** Where a record says when it was made. */
  time: Key.optional(),
  /** How to read a date such as 03/04/2026. */
  dates: z.enum(['day-first', 'month-first']).optional(),
  /** The zone of a time that names none. Default: UTC. */
  zone: z.string().refine(isZone, 'must be a time zone such as Europe/Berlin').optional(),
  /** A record with one of these values took no effect, or no longer has any. */
  ignore: z.record(Key, z.union([z.array(Text), Text.transform((value) => [value])])).default({}),
  /** The headings of an export, for those that are not the names above. */
  columns: z.record(Key, Key).default({}),
  /** How long after a write has ended the service may still commit it, or be yet to list it. */
  lag: Duration.pipe(z.number().max(600_000, 'must be at most 10m')).default(5000),
});
export type Records = z.infer<typeof Records>;

function isZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en-US', { timeZone }));
  } catch {
    return false;
  }
}

const Pacing = {
  perSecond: PerSecond.default(5),
  /** How long one attempt may run. */
  timeout: Duration.pipe(z.number().positive()).default(30_000),
  /** How long after that its proof is waited for. */
  provenWithin: Duration.default(5000),
};

const Reverse = z.union(
  [HttpRequest.extend(Pacing), CommandRequest.extend(Pacing)],
  'must have `url` and only keys of the http action, or `run` and only keys of the command action',
);
export type Reverse = z.infer<typeof Reverse>;

export const ToolConfig = ToolPolicy.safeExtend({ records: Records.optional(), reverse: Reverse.optional() });
export type ToolConfig = z.infer<typeof ToolConfig>;

/** What the address of a listing may name. */
const BOUNDS = ['since', 'until'].flatMap((end) => [end, `${end}.seconds`, `${end}.ms`]);

/** Each field that a tool's events may have, as `args.order_id` or `result.id`, with its type. */
export function fieldsOf({ args, result }: ToolPolicy): Map<string, ValueType> {
  const fields = [...declaredFields(args, 'args.'), ...declaredFields(result, 'result.')];
  return new Map(fields.map(({ path, type }) => [path, type]));
}

export function isOfType(type: ValueType | undefined, ...names: string[]): boolean {
  return names.some((name) => (typeof type === 'object' ? name in type : type === name));
}

export function checkTool(name: string, tool: ToolConfig): Problem[] {
  const { records, reverse } = tool;
  const at = (...path: PropertyKey[]): PropertyKey[] => ['tools', name, ...path];
  if (tool.effect === 'read' && (records ?? reverse))
    return [problem(at(records ? 'records' : 'reverse'), 'applies only to a write. Remove it')];
  return [
    ...(records ? recordsProblems(tool, records, at('records')) : []),
    ...(reverse ? reverseProblems(tool, reverse, at('reverse')) : []),
  ];
}

function recordsProblems(tool: ToolConfig, { url = '', fields }: Records, path: PropertyKey[]): Problem[] {
  if (!tool.identity)
    return [problem(path, 'needs the tool to have an `identity`, by which records are matched')];
  const identity = tool.identity.map((field) => `args.${field}`);
  const known = [...new Set([...identity, ...fieldsOf(tool).keys()])];
  const mapped = Object.keys(fields ?? {});
  return [
    ...namesIn(url)
      .filter((name) => !BOUNDS.includes(name))
      .map((name) => problem([...path, 'url'], notOneOf('reference', name, BOUNDS))),
    ...mapped
      .filter((field) => !known.includes(field))
      .map((field) => problem([...path, 'fields', field], notOneOf('field', field, known))),
    ...identity
      .filter((field) => fields && !mapped.includes(field))
      .map((field) =>
        problem([...path, 'fields'], `must say where a record has ${field}, a part of the identity`),
      ),
  ];
}

function reverseProblems(tool: ToolConfig, reverse: Reverse, path: PropertyKey[]): Problem[] {
  const types = fieldsOf(tool);
  const known = ['effect.id', 'incident.id', ...types.keys()];
  const problems: Problem[] = [];
  mapText(reverse, (text, inner) => {
    const complain = (complaint: string): number => problems.push(problem([...path, ...inner], complaint));
    const meant = foreignReferenceIn(text, ['args', 'result', 'effect', 'incident']);
    if (meant) complain(`has a reference in braces, which would stay as text. Write $(${meant})`);
    for (const name of referencesIn(text)) {
      const type = types.get(name);
      if (!known.includes(name)) complain(notOneOf('reference', name, known));
      else if (isOfType(type, 'pseudonym'))
        complain(
          `needs ${name}, which is stored only as a pseudonym and cannot be read back. Make it a reference`,
        );
      else if (isOfType(type, 'prose', 'fields'))
        complain(`needs ${name}, of which no single value is stored`);
    }
  });
  return problems;
}
