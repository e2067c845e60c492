import { z } from 'zod';
import { Injection } from '../../chaos/schedule.ts';
import { FormatVersion } from '../../config/fields.ts';
import { Name } from '../../names.ts';

const Call = z.object({
  pod: z.string(),
  service: z.string(),
  call: z.string(),
  identity: z.string(),
  outcome: z.string(),
  fault: z.string().optional(),
  isAside: z.boolean(),
});

const SearchedScenario = z.object({
  name: Name,
  /** Relative to the project. */
  scenario: z.string(),
  /** The runs in which a fault fired. */
  schedules: z.int(),
  exhaustiveTo: z.int(),
  /** Whether every schedule of up to `--max-faults` faults has run, on this night or on those that it resumed. */
  complete: z.boolean().default(false),
  /** The schedules that earlier nights ran. */
  resumed: z.int().default(0),
  standsFor: z.int().default(0),
  /** Those that no night has run yet, and how long they would take. */
  leftOut: z.int().default(0),
  restMs: z.int().default(0),
  /** Why finding nothing would not be a pass. */
  doubt: z.string().optional(),
  violations: z.array(
    z.object({
      invariant: z.string(),
      schedule: z.array(Injection).readonly(),
      advice: z.string(),
      sequence: z.array(Call).default([]),
    }),
  ),
});
export type SearchedScenario = z.infer<typeof SearchedScenario>;

const Suites = z.object({
  project: z.string(),
  runs: z.int(),
  rounds: z.int(),
  /** Summed over the rounds. */
  tests: z.int(),
  doubt: z.string().optional(),
  failures: z.array(z.object({ file: z.string(), test: z.string(), seed: z.int() })),
});
export type Suites = z.infer<typeof Suites>;

/** What one machine did in one night. */
export const Shard = z.object({
  version: FormatVersion,
  index: z.int().min(1),
  count: z.int().min(1).max(1000),
  seed: z.int(),
  durationMs: z.int(),
  canary: SearchedScenario,
  searches: z.array(SearchedScenario),
  suites: Suites.optional(),
});
export type Shard = z.infer<typeof Shard>;
