import { z } from 'zod';
import { FaultName } from './faults/index.ts';
import { When } from './faults/fault.ts';

/** The site after the agent exits, and before its work is acknowledged. */
export const END = 'end';

/** One fault at one site, such as `payments POST /refunds #2`. */
export const Injection = z.strictObject({
  fault: FaultName,
  site: z
    .string()
    .regex(/^(end|\S+ [A-Z]+ \S+ #[1-9]\d*)$/, 'must read like "payments POST /refunds #1", or be "end"'),
  when: When.optional(),
});
export type Injection = z.infer<typeof Injection>;

export type Schedule = readonly Injection[];

export function describeInjection({ fault, site, when }: Injection): string {
  return `${fault} at ${site}${when ? ` (${when})` : ''}`;
}
