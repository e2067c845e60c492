import { z } from 'zod';
import { InputError } from '../../errors.ts';
import { TraceId } from '../../policy/event.ts';
import { type Keyring, PSEUDONYM, withoutSeal } from '../../policy/keyring.ts';
import { Name } from '../../policy/names.ts';
import { END_OF_TIME, type TraceScope } from '../../store/trace-scope.ts';
import { count } from '../../wording.ts';

const SEAL_PREFIX = 'selector:';

const Time = z.int().min(0).max(END_OF_TIME);
const Value = z
  .string()
  .trim()
  .min(1, 'is empty')
  .max(256)
  .regex(/[^\s*%?._]/, 'is a wildcard. Give one value: it is matched as text, never as a pattern')
  .regex(/^\P{Cc}*$/u, 'holds a control character')
  .refine((value) => !PSEUDONYM.test(withoutSeal(value)), 'is a pseudonym. Give the value itself');

/** What a purge deletes or a hold keeps, as it is asked for. */
export const Selecting = z
  .strictObject({
    subject: Value.optional(),
    recipient: Value.optional(),
    traces: z.array(z.string().toLowerCase().pipe(TraceId)).min(1).max(1000).optional(),
    agent: Name.optional(),
    since: Time.optional(),
    until: Time.optional(),
  })
  .refine(({ since = 0, until = END_OF_TIME }) => since <= until, 'has a window that ends before it starts')
  .refine(
    ({ traces, ...rest }) => !traces || Object.values(rest).every((part) => part === undefined),
    'names traces, which cannot be combined with a subject, an agent or a window',
  );
export type Selecting = z.infer<typeof Selecting>;

/** The same, with its window fixed. */
export type Selector = Selecting & { since: number; until: number };

const Sealed = z.object({
  version: z.literal(1),
  subject: z.string().optional(),
  recipient: z.string().optional(),
  traces: z.array(z.string()).optional(),
  agent: z.string().optional(),
  since: z.int(),
  until: z.int(),
});

/** The subject and the recipient. A record matches if it has either. */
export function valuesOf({ subject, recipient }: Selecting): string[] {
  return [subject, recipient].filter((value) => value !== undefined);
}

export function isWindowAlone(selector: Selecting): boolean {
  return !selector.traces && valuesOf(selector).length === 0;
}

export function scopeOf(keyring: Keyring, selector: Selector): TraceScope {
  const { traces: traceIds, agent, since, until } = selector;
  const values = valuesOf(selector);
  const pseudonyms = values.length > 0 ? values.flatMap((value) => keyring.allPseudonyms(value)) : undefined;
  return { traceIds, pseudonyms, agent, since, until };
}

/** A selector as it is stored. Its values are encrypted, so asking for a purge adds no copy of the subject. */
export function seal(keyring: Keyring, selector: Selector): string {
  // The prefix keeps the subject's own pseudonym out of the sealed text.
  const hide = (value?: string): string | undefined => {
    const sealed = value && keyring.reference(SEAL_PREFIX + value);
    if (value && !sealed) throw new InputError('There is no pseudonym key. Set `pseudonymKeys`.');
    return sealed;
  };
  const { subject, recipient } = selector;
  return JSON.stringify({ version: 1, ...selector, subject: hide(subject), recipient: hide(recipient) });
}

/** Nothing, if the key that sealed it has been taken out of `pseudonymKeys`. */
export function unseal(keyring: Keyring, text: string): Selector | undefined {
  const { version: _version, ...sealed } = Sealed.parse(JSON.parse(text));
  const show = (value?: string): string | undefined =>
    value && keyring.reveal(value)?.slice(SEAL_PREFIX.length);
  const selector = { ...sealed, subject: show(sealed.subject), recipient: show(sealed.recipient) };
  return valuesOf(selector).length === valuesOf(sealed).length ? selector : undefined;
}

/** For whoever gave the selector, or manages holds: it shows the subject. */
export function describeSelector({ subject, recipient, traces, agent, since, until }: Selector): string {
  const parts = [
    [subject && `subject ${subject}`, recipient && `recipient ${recipient}`].filter(Boolean).join(' or '),
    traces && (traces.length === 1 ? `trace ${traces[0]}` : count(traces.length, 'trace')),
    agent && `agent ${agent}`,
    since > 0 && `from ${new Date(since).toISOString()}`,
    until < END_OF_TIME && `up to ${new Date(until).toISOString()}`,
  ];
  return parts.filter(Boolean).join(', ') || 'everything';
}
