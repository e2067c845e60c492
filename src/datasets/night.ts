import { z } from 'zod';
import { FormatVersion } from '../config/fields.ts';
import { Name } from '../names.ts';
import { ScenarioRun } from './case.ts';

const Words = z.string().max(10_000);

const StoryLine = z.object({
  pod: Words,
  service: Words,
  call: Words,
  identity: Words,
  outcome: Words,
  fault: Words.optional(),
  isAside: z.boolean(),
});

/** What the server keeps of a nightly run's summary. */
export const Night = z.object({
  version: FormatVersion,
  verdict: z.enum(['pass', 'fail', 'inconclusive']),
  shards: z.array(z.object({ seed: z.int(), durationMs: z.int() })),
  isCanaryCaught: z.boolean(),
  schedules: z.int(),
  complete: z.boolean(),
  scenarios: z.array(
    z.object({
      name: Name,
      schedules: z.int(),
      exhaustiveTo: z.int(),
      complete: z.boolean(),
      resumed: z.int(),
      leftOut: z.int(),
      restMs: z.int(),
    }),
  ),
  findings: z.array(
    z.object({
      name: Name,
      scenario: ScenarioRun.shape.scenario,
      invariant: Name,
      schedule: ScenarioRun.shape.schedule.readonly(),
      advice: Words,
      sequence: z.array(StoryLine).readonly().default([]),
    }),
  ),
  failures: z.array(z.object({ file: Words, test: Words, seeds: z.array(z.int()) })),
  problems: z.array(Words),
});
export type Night = z.infer<typeof Night>;
