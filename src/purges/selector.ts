import { z } from 'zod';
import { InputError } from '../errors.ts';
import { TraceId } from '../policy/event.ts';
import { type Keyring, PSEUDONYM, withoutSeal } from '../policy/keyring.ts';
import { Name } from '../names.ts';
import type { Subjects } from '../store/subjects.ts';
import { END_OF_TIME, type TraceScope } from '../store/trace-scope.ts';
import { count } from '../wording.ts';

const SEAL_PREFIX = 'selector:';

const MAX_VALUES = 100;

const Time = z.int().min(0).max(END_OF_TIME);
const Value = z
  .string()
  .trim()
  .min(1, 'is empty')
  .max(256)
  .regex(/[^\s*%?._]/, 'is a wildcard. Give the value itself: it is matched as text, never as a pattern')
  .regex(/^\P{Cc}*$/u, 'holds a control character')
  .refine((value) => !PSEUDONYM.test(withoutSeal(value)), 'is a pseudonym. Give the value itself');

const TextOrList = z.union([z.string(), z.array(z.string())], 'must be text, or a list of it');
const Values = TextOrList.transform((given) => [given].flat())
  .pipe(z.array(Value).min(1, 'is empty').max(MAX_VALUES, `has more than the limit of ${MAX_VALUES} values`))
  .transform(textOrList);

/** Some platforms show a trace's id as a UUID. */
const AnyTraceId = z
  .string()
  .trim()
  .toLowerCase()
  .overwrite((id) => id.replaceAll('-', ''))
  .pipe(TraceId);

/** What a purge deletes or a hold keeps, as it is asked for. */
export const SelectorInput = z
  .strictObject({
    subject: Values.optional(),
    recipient: Values.optional(),
    traces: z.array(AnyTraceId).min(1).max(1000).optional(),
    agent: Name.optional(),
    since: Time.optional(),
    until: Time.optional(),
  })
  .refine(({ since = 0, until = END_OF_TIME }) => since <= until, 'has a window that ends before it starts')
  .refine(
    ({ traces, ...rest }) => !traces || Object.values(rest).every((part) => part === undefined),
    'names traces, which cannot be combined with a subject, an agent or a window',
  );
export type SelectorInput = z.infer<typeof SelectorInput>;

/** The same, with its window fixed. */
export type Selector = SelectorInput & { since: number; until: number };

/** A selector that has been checked before. */
export const Selector = z.object({
  subject: TextOrList.optional(),
  recipient: TextOrList.optional(),
  traces: z.array(z.string()).optional(),
  agent: z.string().optional(),
  since: z.int(),
  until: z.int(),
}) satisfies z.ZodType<Selector>;

/** The subjects and the recipients. A record matches if it has any of them. */
export function valuesOf({ subject = [], recipient = [] }: SelectorInput): string[] {
  return [subject, recipient].flat();
}

export function isWindowAlone(selector: SelectorInput): boolean {
  return !selector.traces && valuesOf(selector).length === 0;
}

/** Whether the one names each subject and recipient that the other does, for the same agent. */
export function namesAllOf(one: SelectorInput, other: SelectorInput): boolean {
  const has = (part: 'subject' | 'recipient'): boolean =>
    [other[part] ?? []].flat().every((value) => [one[part]].flat().includes(value));
  return one.agent === other.agent && has('subject') && has('recipient');
}

export function subjectsOf(keyring: Keyring, selector: SelectorInput): Subjects {
  const values = valuesOf(selector);
  return { values, pseudonyms: values.flatMap((value) => keyring.allPseudonyms(value)) };
}

export function scopeOf(keyring: Keyring, selector: Selector): TraceScope {
  const { traces: traceIds, agent, since, until } = selector;
  const subjects = valuesOf(selector).length > 0 ? subjectsOf(keyring, selector) : undefined;
  return { traceIds, subjects, agent, since, until };
}

/**
 * A selector as it is stored. Its values are encrypted, so asking for a purge adds no copy of what it deletes.
 * @param hidesTraces A hold's traces stay in the store anyway, and in the clear they outlast a change of keys.
 */
export function seal(keyring: Keyring, selector: Selector, hidesTraces = !keyring.isEmpty): string {
  // The prefix keeps the subject's own pseudonym out of the sealed text.
  const hide = (value: string): string | undefined => keyring.reference(SEAL_PREFIX + value);
  const sealed = selector.traces && !hidesTraces ? selector : mapValues(selector, hide);
  if (!sealed) throw new InputError('There is no pseudonym key. Set `pseudonymKeys`.');
  return JSON.stringify({ version: 1, ...sealed });
}

/** Nothing, if the key that sealed it has been taken out of `pseudonymKeys`. */
export function unseal(keyring: Keyring, text: string): Selector | undefined {
  // A trace's id may be stored in the clear.
  return mapValues(
    Selector.parse(JSON.parse(text)),
    (value) => TraceId.safeParse(value).data ?? keyring.reveal(value)?.slice(SEAL_PREFIX.length),
  );
}

/** For whoever gave the selector, or manages holds: it shows the subject. */
export function describeSelector({ subject, recipient, traces, agent, since, until }: Selector): string {
  const named = (part: string, values: string | string[] = []): string[] =>
    [values].flat().map((value) => `${part} ${value}`);
  const parts = [
    [...named('subject', subject), ...named('recipient', recipient)].join(' or '),
    traces && (traces.length === 1 ? `trace ${traces[0]}` : count(traces.length, 'trace')),
    agent && `agent ${agent}`,
    since > 0 && `from ${new Date(since).toISOString()}`,
    until < END_OF_TIME && `up to ${new Date(until).toISOString()}`,
  ];
  return parts.filter(Boolean).join(', ') || 'everything';
}

/** Each value once, and a single one as text. */
function textOrList(values: readonly string[]): string | string[] {
  const distinct = [...new Set(values)];
  return distinct.length === 1 ? distinct.join('') : distinct;
}

/** The selector with each of its values changed, or nothing if one of them cannot be. */
function mapValues(selector: Selector, change: (value: string) => string | undefined): Selector | undefined {
  const changed = { ...selector };
  for (const part of ['subject', 'recipient', 'traces'] as const) {
    const values = [selector[part] ?? []].flat().map(change);
    if (!values.every((value) => value !== undefined)) return undefined;
    if (values.length === 0) continue;
    if (part === 'traces') changed.traces = values;
    else changed[part] = textOrList(values);
  }
  return changed;
}
