import fc from 'fast-check';
import type { Verdict } from '../policy/verdict.ts';
import { FAULTS } from './faults/index.ts';
import { claimsSuccess, type History } from './history.ts';
import { INVARIANTS } from './invariants/index.ts';
import { runSchedule } from './run.ts';
import type { Scenario } from './scenario.ts';
import { describeInjection, END, type Injection, type Schedule } from './schedule.ts';
import { storyOf, type StoryLine } from './story.ts';

const MAX_RANDOM_FAULTS = 6;

export interface ExploreOptions {
  /** Every schedule of up to this many faults is run. Default: 2. */
  maxFaults?: number | undefined;
  /** How many longer schedules fast-check then draws. Default: 0. */
  runs?: number | undefined;
  seed?: number | undefined;
  /** Schedules to run before all others. */
  saved?: readonly Schedule[] | undefined;
  /** Runs the saved schedules and nothing else. */
  savedOnly?: boolean | undefined;
  onProgress?: ((runs: number) => void) | undefined;
}

export interface Violation {
  invariant: string;
  schedule: Schedule;
  story: StoryLine[];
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
  /** How many sites had a fault fire, and which faults did. */
  sites: number;
  faults: string[];
  isolation: Scenario['isolation'];
  seed: number;
  durationMs: number;
}

/** Searches for the smallest schedules that break an invariant: saved, clean, exhaustive, then random. */
export async function explore(scenario: Scenario, options: ExploreOptions = {}): Promise<Exploration> {
  const { maxFaults = 2, runs = 0, seed = 1, saved = [] } = options;
  const began = performance.now();
  const search = new Search(scenario, options.onProgress);
  const stale: Schedule[] = [];
  for (const schedule of saved) {
    if ((await search.run(schedule)).fired.length < schedule.length) stale.push(schedule);
  }

  if (options.savedOnly) {
    if (stale.length > 0) search.doubt ??= 'The agent no longer reaches a site of this schedule.';
  } else if (search.violations.size === 0) {
    const clean = await search.run([]);
    const fault = cleanRunFault(clean);
    if (fault) search.doubt = fault;
    else await search.exhaust(clean, maxFaults);
    if (!fault && search.violations.size === 0 && runs > 0) await search.draw(runs, seed);
  }

  const violations = [...search.violations.values()];
  const verdict = violations.length > 0 ? 'fail' : search.doubt ? 'inconclusive' : 'pass';
  const fired = [...search.fired.values()];
  return {
    name: scenario.name,
    verdict,
    runs: search.runs,
    complete: verdict !== 'inconclusive',
    violations,
    reason: verdict === 'inconclusive' ? search.doubt : undefined,
    stale,
    sites: new Set(fired.map(({ site }) => site)).size,
    faults: [...new Set(fired.map(({ fault }) => fault))],
    isolation: scenario.isolation,
    seed,
    durationMs: Math.round(performance.now() - began),
  };
}

function cleanRunFault(clean: History): string | undefined {
  const { ending } = clean;
  if (!claimsSuccess(clean)) {
    const how = ending.kind === 'exited' ? `exits ${ending.code}` : 'does not finish';
    return `The agent ${how} with no fault injected. Make it succeed against the stubs first.`;
  }
  return clean.calls.length === 0
    ? "The agent called no stub. Check that it reads each service's `env` variable."
    : undefined;
}

class Search {
  runs = 0;
  /** Why a search that finds nothing would still not be a pass. */
  doubt: string | undefined;
  readonly violations = new Map<string, Violation>();
  readonly fired = new Map<string, Injection>();
  readonly #scenario: Scenario;
  readonly #onProgress: ExploreOptions['onProgress'];

  constructor(scenario: Scenario, onProgress: ExploreOptions['onProgress']) {
    this.#scenario = scenario;
    this.#onProgress = onProgress;
  }

  async run(schedule: Schedule): Promise<History & { isBroken: boolean }> {
    const history = await runSchedule(this.#scenario, schedule);
    this.runs++;
    this.#onProgress?.(this.runs);
    for (const injection of history.fired) this.fired.set(describeInjection(injection), injection);
    if (history.ending.kind === 'timed-out') {
      this.doubt ??= `The agent did not finish in time under ${history.fired.map(describeInjection).join(', ')}.`;
    }
    let isBroken = false;
    for (const invariant of INVARIANTS) {
      const advice = invariant.check(history, this.#scenario);
      if (advice === undefined) continue;
      isBroken = true;
      if (history.fired.length >= (this.violations.get(invariant.name)?.schedule.length ?? Infinity))
        continue;
      this.violations.set(invariant.name, {
        invariant: invariant.name,
        schedule: history.fired,
        story: storyOf(history),
        advice,
      });
    }
    return { ...history, isBroken };
  }

  /** Each run shows the sites that its faults opened, so the next size is built from what really happened. */
  async exhaust(clean: History, maxFaults: number): Promise<void> {
    let schedules = this.#extensions(clean);
    for (let size = 1; size <= maxFaults && this.violations.size === 0; size++) {
      const longer: Schedule[] = [];
      for (const schedule of schedules) longer.push(...this.#extensions(await this.run(schedule)));
      schedules = longer;
    }
  }

  async draw(numRuns: number, seed: number): Promise<void> {
    if (this.fired.size === 0) return;
    const schedules = fc.uniqueArray(fc.constantFrom(...this.fired.values()), {
      selector: ({ site }) => site,
      minLength: 1,
      maxLength: MAX_RANDOM_FAULTS,
    });
    // `run` keeps the smallest broken schedule that it sees, and shrinking is what shows it smaller ones.
    const holds = fc.asyncProperty(schedules, async (schedule) => !(await this.run(schedule)).isBroken);
    const details = await fc.check(holds, { numRuns, seed });
    if (details.failed && this.violations.size === 0) throw details.errorInstance;
  }

  /** A run's schedule with one more fault, after its last. */
  #extensions({ calls, fired, callsBeforeEnd }: History): Schedule[] {
    const sites = [
      ...calls.slice(0, callsBeforeEnd),
      { site: END, effect: END } as const,
      ...calls.slice(callsBeforeEnd),
    ];
    const last = sites.findIndex(({ site }) => site === fired.at(-1)?.site);
    return sites
      .slice(last + 1)
      .flatMap(({ site, effect }) =>
        this.#scenario.faults.flatMap((fault) =>
          FAULTS[fault].variantsAt(effect).map((variant) => [...fired, { fault, site, ...variant }]),
        ),
      );
  }
}
