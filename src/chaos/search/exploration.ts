import type { Verdict } from '../../verdict.ts';
import type { Isolation, RunnerOptions } from '../runners/runner.ts';
import type { Schedule } from '../schedule.ts';
import type { StoryLine } from '../story.ts';

export interface ExploreOptions extends RunnerOptions {
  /** Every schedule of up to this many faults is run. Default: 2. */
  maxFaults?: number | undefined;
  /** How many longer schedules fast-check then draws. Default: 200 in process, and 0 for a command. */
  runs?: number | undefined;
  seed?: number | undefined;
  /** No run starts after this much real time. Default: no limit. */
  budgetMs?: number | undefined;
  /** Searches one of `count` parts, numbered from 1. */
  shard?: { index: number; count: number } | undefined;
  /** Schedules to run before all others. */
  saved?: readonly Schedule[] | undefined;
  /** Runs the saved schedules and nothing else. */
  savedOnly?: boolean | undefined;
  onEstimate?: ((estimate: Estimate) => void) | undefined;
  onProgress?: ((progress: SearchProgress) => void) | undefined;
}

/** What the clean run says of the search ahead. Faults open further sites, so the real number is higher. */
export interface Estimate {
  name: string;
  sites: number;
  schedules: number;
  durationMs: number;
}

export interface SearchProgress {
  name: string;
  /** How many faults the present schedules have. */
  phase: number | 'random';
  done: number;
  planned: number;
}

export interface Violation {
  invariant: string;
  schedule: Schedule;
  /** The run's writes and faults. */
  story: StoryLine[];
  /** All its calls. */
  sequence: StoryLine[];
  advice: string;
  /** Where the schedule is saved. */
  file?: string;
}

export interface Exploration {
  name: string;
  verdict: Verdict;
  runs: number;
  /** Whether the search ran all that it set out to. */
  complete: boolean;
  violations: Violation[];
  /** Why the verdict is `inconclusive`. */
  reason?: string | undefined;
  /** Saved schedules with a site that the agent no longer reaches. */
  stale: Schedule[];
  /** How many sites had a fault fire, which faults did, and in how many runs at least one did. */
  sites: number;
  faults: string[];
  schedules: number;
  /** Every schedule of up to this many faults was run. */
  exhaustiveTo: number;
  /** What the budget left out: schedules of the next size, and random ones. */
  leftOut: { exhaustive: number; random: number };
  /** Of the calls that got no reply: how many the agent gave up on, and how many Firebreak had to close. */
  held: { left: number; closed: number };
  invariants: string[];
  isolation: Isolation;
  shard?: ExploreOptions['shard'];
  seed: number;
  durationMs: number;
}
