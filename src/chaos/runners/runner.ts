import type { Pace, Timing } from '../../pods/time/pace.ts';
import type { Effect } from '../../policy/policy.ts';
import type { FaultName } from '../faults/index.ts';
import type { PodEnding } from '../history.ts';
import type { BlockedHost } from '../network/blocked.ts';
import type { Schedule } from '../schedule.ts';
import type { Conduct } from '../search/conduct.ts';
import type { StoryLine } from '../story.ts';

/** What kept the agent from the real world: no network at all, blocked sockets, or only a bare environment. */
export type Isolation = 'network' | 'sockets' | 'environment';

/** What a search needs to know of a scenario. It is plain data, since the scenario may live in a worker. */
export interface ScenarioOutline {
  name: string;
  kind: 'command' | 'function';
  faults: FaultName[];
  invariants: string[];
  routes: string[];
  timeoutMs: number;
}

export interface Site {
  site: string;
  effect: Effect | 'end';
  choices?: string[] | undefined;
  /** The faults that its service allows, if that narrows the scenario's. */
  faults?: FaultName[] | undefined;
}

/** One run, judged. It holds no request or reply. */
export interface RunReport {
  fired: Schedule;
  /** In the order in which they were reached. */
  sites: Site[];
  ending: PodEnding;
  /** The outline's invariants, and any that only this run turned out to have something for. */
  checked: string[];
  broken: { invariant: string; advice: string }[];
  /** Empty unless something broke. */
  story: StoryLine[];
  /** Of the calls that got no reply: how many the agent gave up on, and how many Firebreak had to close. */
  held: { left: number; closed: number };
  /** For each recording that was replayed: whether its sandbox then held all its writes. */
  replays: boolean[];
  /** A run that had to be stopped from outside has none. */
  conduct?: Conduct;
  blocked?: BlockedHost[] | undefined;
}

/** Runs one scenario under any schedule. */
export interface Runner {
  outline: ScenarioOutline;
  isolation: Isolation;
  /** How many runs it can have going at once. */
  lanes: number;
  /** @param pace Default: `real`. A function is always on virtual time. */
  run(schedule: Schedule, pace?: Pace): Promise<RunReport>;
  /** How a command's runs have kept time so far. */
  timing?: (() => Timing) | undefined;
  close(): Promise<void>;
}

export interface RunnerOptions {
  /** How many runs go at once. Default: one for each core, or four for a command, which mostly waits. */
  workers?: number | undefined;
  /** Passes on to stderr what the agent prints. */
  showOutput?: boolean | undefined;
}
