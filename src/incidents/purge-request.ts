import { z } from 'zod';
import { parseOrThrow } from '../config/problems.ts';
import type { IncidentFacts } from '../plugin/action.ts';
import { SelectorInput } from '../purges/selector.ts';
import { valuesIn } from './inputs.ts';

/** The `with` of a `purge-data` step. */
export const PurgeArgs = z.strictObject({
  agent: z.string().min(1),
  /** One value on each line. */
  subject: z.string().default(''),
  recipient: z.string().default(''),
  /** By default Firebreak's own store and backups, and every store of the agent. */
  stores: z.array(z.string()).min(1).optional(),
});
export type PurgeArgs = z.infer<typeof PurgeArgs>;

/** Whose data a step asks to have purged. It is not checked yet. */
export function askedIn({ agent, subject, recipient }: PurgeArgs): SelectorInput {
  const listed = (text: string): string[] | undefined => (text.trim() ? valuesIn(text) : undefined);
  return { agent, subject: listed(subject), recipient: listed(recipient) };
}

/** What a step asks for, checked, and held to its incident's window. */
export function inWindow(asked: SelectorInput, { windowStart, windowEnd }: IncidentFacts): SelectorInput {
  const window = { since: Math.max(0, windowStart), until: windowEnd ?? undefined };
  return parseOrThrow(SelectorInput, { ...asked, ...window }, 'with');
}
