import { z } from 'zod';
import { Duration } from '../../config/fields.ts';
import { parseOrThrow } from '../../config/problems.ts';
import { SelectorInput } from '../../purges/selector.ts';

export interface SelectorFlags {
  subject?: string[];
  recipient?: string[];
  trace?: string[];
  since?: string;
  until?: string;
  agent?: string;
}

/** A time with no zone is refused: deleting the wrong hours cannot be undone. */
const Moment = z.string().transform((text, context) => {
  const agoMs = Duration.safeParse(text).data;
  if (agoMs !== undefined) return Math.max(0, Date.now() - agoMs);
  if (z.union([z.iso.datetime({ offset: true }), z.iso.date()]).safeParse(text).success)
    return Date.parse(text);
  context.addIssue({
    code: 'custom',
    message: 'must be a duration such as 2h, a UTC date, or a time such as 2025-03-01T09:00:00Z',
  });
  return z.NEVER;
});

export function selectingOf({
  subject,
  recipient,
  trace: traces,
  agent,
  ...window
}: SelectorFlags): SelectorInput {
  const since = parseOrThrow(Moment.optional(), window.since, '--since');
  const until = parseOrThrow(Moment.optional(), window.until, '--until');
  return parseOrThrow(SelectorInput, { subject, recipient, traces, agent, since, until }, 'selector');
}
