import { z } from 'zod';
import { When } from './faults/fault.ts';
import { FaultName, FAULTS } from './faults/index.ts';

/** The site after the agent exits, and before its work is acknowledged. */
export const END = 'end';

/** One fault at one site, such as `payments POST /refunds #2`. */
export const Injection = z.strictObject({
  fault: FaultName,
  site: z
    .string()
    .regex(
      /^(end|\S+ \S.* #[1-9]\d*)$/,
      'must read like "payments POST /refunds #1", in quotes, or be "end"',
    ),
  when: When.optional(),
});
export type Injection = z.infer<typeof Injection>;

export type Schedule = readonly Injection[];

export function describeInjection({ fault, site, when }: Injection): string {
  return `${fault} at ${site}${when ? ` (${when})` : ''}`;
}

export function describeSchedule(schedule: Schedule): string {
  return schedule.map(describeInjection).join(', ') || 'no fault';
}

/** A site takes one fault, plus one that stacks. Two injections with the same slot cannot both fire. */
export function slotOf({ fault, site }: Injection): string {
  return FAULTS[fault].stacks ? stackedSlot(site) : site;
}

export function stackedSlot(site: string): string {
  return `${site}+`;
}

/** Orders schedules by length, then by how mild their faults are. */
export function bySimplicity(a: Schedule, b: Schedule): number {
  const rank = (injection?: Injection): number =>
    injection ? FaultName.options.indexOf(injection.fault) : 0;
  return a.length - b.length || (a.map((injection, at) => rank(injection) - rank(b[at])).find(Boolean) ?? 0);
}
