import { digest } from '../../digest.ts';
import type { Timing } from '../../pods/time/pace.ts';
import { count } from '../../wording.ts';
import { blockedProblem } from '../network/blocked.ts';
import type { Runner } from '../runners/runner.ts';
import { describeSchedule, type Schedule } from '../schedule.ts';
import { Candidates } from './candidates.ts';
import { confirm, isHurried, isJudgedAfresh, isSameWhenFast } from './confirm.ts';
import { coverageFrom } from './coverage.ts';
import { draw, drawCount } from './draw.ts';
import { exhaust, type Level } from './exhaust.ts';
import type { Exploration, ExploreOptions, Violation } from './exploration.ts';
import { cleanRunProblem, cutOffProblem, unsteadyProblem } from './inconclusive.ts';
import { Runs } from './runs.ts';
import { shrink } from './shrink.ts';

const MAX_ATTEMPTS = 4;

/** Looks for the smallest schedules that break an invariant: saved, clean, exhaustive, then random. */
export class Search {
  readonly #runs: Runs;
  readonly #seed: number;
  readonly #maxFaults: number;
  readonly #stale: Schedule[] = [];
  #levels: Level[] = [];
  #randomLeftOut = 0;
  /** Why a search that finds nothing would still not be a pass. */
  #problem: string | undefined;
  /** Why the search itself gave up on speed. */
  #whySlow: string | undefined;

  constructor(runner: Runner, options: ExploreOptions) {
    this.#runs = new Runs(runner, options);
    this.#seed = options.seed ?? 1;
    this.#maxFaults = options.maxFaults ?? 2;
  }

  async perform(): Promise<Exploration> {
    const runs = this.#runs;
    const { saved = [], savedOnly, checkpoint } = runs.options;
    // These run alone and at real speed, and each repeats an earlier finding: they need no confirming.
    for (const schedule of saved)
      if ((await runs.one(schedule)).fired.length < schedule.length) this.#stale.push(schedule);
    if (savedOnly || runs.findings.hasViolation) return this.#result(runs.findings.violations);

    for (let attempt = 1; ; attempt++) {
      await this.#search();
      const { violations, unconfirmed } = await confirm(runs);
      if (unconfirmed === undefined) return this.#result(violations);
      if (attempt < MAX_ATTEMPTS && (await isJudgedAfresh(runs))) {
        runs.startOver();
        continue;
      }
      checkpoint?.keepOnlyFor('');
      if (!isHurried(runs) || this.#levels.length === 0) {
        this.#problem = `Once, ${unconfirmed}, and that did not happen again. Fix the agent's random choices, and clear what it keeps between runs with \`reset\`.`;
        return this.#result([]);
      }
      // If haste made one run go wrong, the runs that went well prove nothing either.
      this.#whySlow = `The search began again with one run at a time, because ${unconfirmed} only when it was sped up or ran beside others.`;
      runs.startOver(1);
    }
  }

  async #search(): Promise<void> {
    const runs = this.#runs;
    const { runner, options, findings } = runs;
    this.#levels = [];
    const clean = await runs.one([]);
    this.#problem = blockedProblem(findings.blocked) ?? cleanRunProblem(clean, runner);
    if (this.#problem || findings.hasViolation) return;
    const again = await runs.one([]);
    this.#problem = unsteadyProblem(clean, again) ?? cleanRunProblem(again, runner);
    if (findings.hasViolation) return;

    const candidates = new Candidates(runner.outline.faults);
    if (candidates.after(clean).length === 0) {
      this.#problem ??=
        "None of the scenario's `faults` applies to the calls that the agent makes. Name others.";
      return;
    }
    if (this.#maxFaults === 0 && drawCount(runs) === 0) {
      this.#problem ??= 'The agent succeeds with no fault, and none was injected. Raise --max-faults.';
      return;
    }
    if (runner.timing && this.#whySlow === undefined) {
      if (await isSameWhenFast(runs, clean)) runs.pace = 'fast';
      else this.#whySlow = "The agent's clean run was different when it was sped up.";
    }

    const sites = clean.sites.map(({ site }) => site).toSorted();
    options.checkpoint?.keepOnlyFor(digest([sites, runner.outline, this.#maxFaults, options.shard]));
    this.#levels = await exhaust(runs, candidates, clean, this.#maxFaults);
    const isSmallest = findings.hasViolation && !options.shard && this.#levels.every(isFinished);
    if (!findings.hasViolation) this.#randomLeftOut = await draw(runs, candidates.all(), this.#seed);
    if (!isSmallest) await shrink(runs, candidates.all(), this.#seed);
  }

  #whyNoPass(): string | undefined {
    const { runner, findings, options } = this.#runs;
    const [singles] = this.#levels;
    const [cutOff] = findings.cutOff;
    const [stale] = this.#stale;
    const problem =
      blockedProblem(findings.blocked) ?? this.#problem ?? (cutOff && cutOffProblem(cutOff, runner));
    if (problem !== undefined) return problem;
    if (singles && !isFinished(singles))
      return `The budget ran out with ${count(singles.total - singles.done, 'single fault')} still to run. Raise --budget.`;
    if (stale)
      return `The agent no longer reaches a site of the saved schedule "${describeSchedule(stale)}", so that tests nothing. If the agent was meant to change, delete the schedule's file${options.savedOnly ? ', and search again' : ''}.`;
    if (!options.savedOnly && !singles && findings.schedules === 0)
      return 'No fault was injected. Raise --max-faults or --budget.';
    return undefined;
  }

  #timing(): Timing {
    const timing = this.#runs.runner.timing?.();
    if (this.#runs.runner.outline.kind === 'function') return { time: 'virtual', start: 'warm' };
    return timing && this.#whySlow === undefined
      ? timing
      : { time: 'real', start: 'cold', why: this.#whySlow };
  }

  #result(violations: Violation[]): Exploration {
    const runs = this.#runs;
    const { runner, options, findings } = runs;
    const coverage = coverageFrom(runs, this.#levels, this.#randomLeftOut);
    const reason = violations.length > 0 ? undefined : this.#whyNoPass();
    const verdict = violations.length > 0 ? 'fail' : reason ? 'inconclusive' : 'pass';
    const hasRunAll =
      coverage.leftOut.exhaustive + coverage.leftOut.random === 0 &&
      (verdict === 'fail' || options.savedOnly === true || coverage.exhaustiveTo > 0);
    return {
      name: runner.outline.name,
      verdict,
      runs: runs.count,
      complete: verdict !== 'inconclusive' && hasRunAll,
      violations,
      reason,
      stale: this.#stale,
      sites: findings.sites.size,
      faults: runner.outline.faults.filter((fault) => findings.faults.has(fault)),
      ...coverage,
      maxFaults: options.savedOnly ? undefined : this.#maxFaults,
      held: findings.held,
      invariants: [...findings.invariants],
      isolation: runner.isolation,
      blocked: findings.blocked,
      timing: this.#timing(),
      shard: options.shard,
      seed: this.#seed,
      durationMs: Math.round(runs.elapsedMs),
    };
  }
}

function isFinished({ done, total }: Level): boolean {
  return done === total;
}
