import { z } from 'zod';
import type { SelectorInput } from '../purges/selector.ts';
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
