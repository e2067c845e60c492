import type { Timing } from '../../pods/time/pace.ts';
import type { Verdict } from '../../verdict.ts';
import type { BlockedHost } from '../network/blocked.ts';
import type { Isolation, RunnerOptions } from '../runners/runner.ts';
import type { Schedule } from '../schedule.ts';
import type { StoryLine } from '../story.ts';
import type { Checkpoint } from './checkpoint.ts';

export interface ExploreOptions extends RunnerOptions {
  /** Every schedule of up to this many faults is run. Default: 2. */
  maxFaults?: number | undefined;
  /** How many longer schedules fast-check then draws. Default: 200 in process, and 0 for a command. */
  runs?: number | undefined;
  seed?: number | undefined;
  /** Runs one schedule of each kind, and no random ones unless `runs` asks for them. */
  quick?: boolean | undefined;
  /** No run starts after this much real time. Default: no limit. */
  budgetMs?: number | undefined;
  /** Searches one of `count` parts, numbered from 1. */
  shard?: { index: number; count: number } | undefined;
  /** Schedules to run before all others. */
  saved?: readonly Schedule[] | undefined;
  /** Runs the saved schedules and nothing else. */
  savedOnly?: boolean | undefined;
  /** Its schedules are not run again, and it gains those that pass. */
  checkpoint?: Checkpoint | undefined;
  onEstimate?: ((estimate: Estimate) => void) | undefined;
  onProgress?: ((progress: SearchProgress) => void) | undefined;
}

/** The schedules of the next size, and how long those that will run should take. */
export interface Estimate {
  name: string;
  faults: number;
  schedules: number;
  kinds: number;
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

export interface Coverage {
  /** The runs in which a fault fired. */
  schedules: number;
  /** The schedules that passed in the search which this one resumed. */
  resumed: number;
  /** Those two, and the schedules that did not run but are of a kind that did. */
  standsFor: number;
  /** Every schedule of up to this many faults was run. */
  exhaustiveTo: number;
  /** What did not run, stood for or not. Schedules that only these would have led to cannot be counted. */
  leftOut: { exhaustive: number; random: number };
  /** How long `leftOut.exhaustive` would take. */
  restMs: number;
}

export interface Exploration extends Coverage {
  name: string;
  verdict: Verdict;
  runs: number;
  /** Whether every schedule of up to `maxFaults` faults ran, and every random one. */
  complete: boolean;
  violations: Violation[];
  /** Why the verdict is `inconclusive`. */
  reason?: string | undefined;
  /** Saved schedules with a site that the agent no longer reaches. */
  stale: Schedule[];
  /** Where those are saved. */
  staleFiles?: string[];
  /** How many sites had a fault fire, and which faults did. */
  sites: number;
  faults: string[];
  /** The size up to which it set out to run every schedule. A search of saved schedules only has none. */
  maxFaults?: number | undefined;
  /** Of the calls that got no reply: how many the agent gave up on, and how many Firebreak had to close. */
  held: { left: number; closed: number };
  invariants: string[];
  isolation: Isolation;
  /** The hosts that the agent tried to reach, and that no stub answered for. */
  blocked: BlockedHost[];
  timing: Timing;
  shard?: ExploreOptions['shard'];
  seed: number;
  durationMs: number;
}
