import fc from 'fast-check';
import { count } from '../../wording.ts';
import { wasCutOff } from '../history.ts';
import { realNow } from '../real-time.ts';
import type { Runner, RunReport } from '../runners/runner.ts';
import { describeInjection, type Injection, type Schedule, slotOf } from '../schedule.ts';
import { Candidates } from './candidates.ts';
import { cleanRunProblem, cutOffProblem, unsteadyProblem } from './inconclusive.ts';
import { Findings } from './findings.ts';
import type { Exploration, ExploreOptions, SearchProgress } from './exploration.ts';

const MAX_RANDOM_FAULTS = 6;
const RANDOM_RUNS_IN_PROCESS = 200;
const DRAWS_PER_BATCH = 100;
/** Each run that hangs costs a whole timeout, and the first has already ruled out a pass. */
const MAX_CUT_OFF_RUNS = 3;

/** A schedule that has been run, and the faults that could follow it. */
interface Stem {
  fired: Schedule;
  next: Injection[];
}

/** Looks for the smallest schedules that break an invariant: saved, clean, exhaustive, then random. */
export class Search {
  readonly #runner: Runner;
  readonly #options: ExploreOptions;
  readonly #candidates: Candidates;
  readonly #findings: Findings;
  readonly #began = realNow();
  readonly #leftOut = { exhaustive: 0, random: 0 };
  readonly #seed: number;
  readonly #maxFaults: number;
  #exhaustiveTo = 0;
  #started = 0;
  /** Why a search that finds nothing would still not be a pass. */
  #whyInconclusive: string | undefined;

  constructor(runner: Runner, options: ExploreOptions) {
    this.#runner = runner;
    this.#options = options;
    this.#candidates = new Candidates(runner.outline.faults);
    this.#findings = new Findings(runner.outline.invariants);
    this.#seed = options.seed ?? 1;
    this.#maxFaults = options.maxFaults ?? 2;
  }

  async perform(): Promise<Exploration> {
    const { saved = [], savedOnly } = this.#options;
    const stale: Schedule[] = [];
    for (const schedule of saved) {
      if ((await this.#run(schedule)).fired.length < schedule.length) stale.push(schedule);
    }
    if (savedOnly && stale.length > 0) {
      this.#whyInconclusive =
        'The agent no longer reaches a site of this schedule. Search again, and delete the schedule.';
    }
    if (!savedOnly && !this.#findings.hasViolation) await this.#search();
    return this.#result(stale);
  }

  async #search(): Promise<void> {
    const clean = await this.#run([]);
    this.#whyInconclusive = cleanRunProblem(clean, this.#runner);
    if (this.#whyInconclusive || this.#findings.hasViolation) return;
    const before = realNow();
    const again = await this.#run([]);
    this.#whyInconclusive = unsteadyProblem(clean, again) ?? cleanRunProblem(again, this.#runner);

    const singles = this.#candidates.after(clean);
    if (singles.length === 0)
      this.#whyInconclusive ??=
        "None of the scenario's `faults` applies to the calls that the agent makes. Name others.";
    const ours = this.#shareOf(singles);
    const draws = this.#drawCount();
    this.#estimate(clean, ours, draws, realNow() - before);
    await this.#exhaust(ours);
    if (this.#findings.hasViolation && this.#options.shard) await this.#shrink();
    else if (!this.#findings.hasViolation && singles.length > 0) await this.#draw(draws);
  }

  async #exhaust(singles: Injection[]): Promise<void> {
    let stems: Stem[] = [{ fired: [], next: singles }];
    for (let size = 1; size <= this.#maxFaults && !this.#findings.hasViolation; size++) {
      const longer: Stem[] = [];
      const planned = stems.reduce((sum, { next }) => sum + next.length, 0);
      this.#leftOut.exhaustive = await this.#runAll(size, planned, grow(stems), (report, index) => {
        const isWhole = report.fired.length === size && !wasCutOff(report.ending);
        if (isWhole && size < this.#maxFaults)
          longer[index] = { fired: report.fired, next: this.#candidates.after(report) };
      });
      if (this.#leftOut.exhaustive > 0) return;
      this.#exhaustiveTo = size;
      stems = longer.filter(Boolean);
    }
  }

  async #draw(draws: number): Promise<void> {
    const injections = this.#candidates.all();
    const schedules = fc.uniqueArray(fc.constantFrom(...injections), {
      selector: slotOf,
      minLength: 1,
      maxLength: MAX_RANDOM_FAULTS,
      size: 'max',
    });
    const seeds = [this.#seed, this.#options.shard?.index ?? 1];
    // A whole batch is run before its findings count, so the result does not depend on the number of workers.
    for (let done = 0; done < draws && !this.#findings.hasViolation; done += DRAWS_PER_BATCH) {
      const seed = [...seeds, done].reduce((mixed, part) => Math.imul(mixed, 65_599) + part);
      const batch = fc.sample(schedules, {
        seed,
        numRuns: Math.min(DRAWS_PER_BATCH, draws - done),
        unbiased: true,
      });
      const left = await this.#runAll('random', draws, batch.values(), () => {}, done);
      if (left > draws - done - batch.length) {
        this.#leftOut.random = left;
        break;
      }
    }
    await this.#shrink();
  }

  /** The findings keep the smallest broken schedule of any run, and shrinking is what runs smaller ones. */
  async #shrink(): Promise<void> {
    for (const { invariant, schedule } of this.#findings.violations) {
      const mistakes: unknown[] = [];
      const holds = fc.asyncProperty(fc.subarray([...schedule]), async (part) => {
        const report = await this.#run(part).catch((error: unknown) => void mistakes.push(error));
        return !report?.broken.some((broken) => broken.invariant === invariant);
      });
      await fc.check(holds, { examples: [[[...schedule]]], numRuns: 1, seed: this.#seed });
      if (mistakes.length > 0) throw mistakes[0];
    }
  }

  /** Runs schedules on every lane until they, or the budget, run out. It gives how many of `planned` are left. */
  async #runAll(
    phase: SearchProgress['phase'],
    planned: number,
    schedules: Iterator<Schedule>,
    onReport: (report: RunReport, index: number) => void,
    done = 0,
  ): Promise<number> {
    const { name } = this.#runner.outline;
    const mistakes: unknown[] = [];
    let taken = 0;
    const lane = async (): Promise<void> => {
      while (mistakes.length === 0 && !this.#mustStop()) {
        const next = schedules.next();
        if (next.done) return;
        const index = taken++;
        onReport(await this.#run(next.value), index);
        done++;
        this.#options.onProgress?.({ name, phase, done, planned });
      }
    };
    await Promise.all(
      Array.from({ length: this.#runner.lanes }, () =>
        lane().catch((error: unknown) => mistakes.push(error)),
      ),
    );
    if (mistakes.length > 0) throw mistakes[0];
    return planned - done;
  }

  async #run(schedule: Schedule): Promise<RunReport> {
    const order = ++this.#started;
    const report = await this.#runner.run(schedule);
    this.#findings.add(report, order);
    return report;
  }

  #mustStop(): boolean {
    return (
      realNow() - this.#began > (this.#options.budgetMs ?? Infinity) ||
      this.#findings.cutOff.length >= MAX_CUT_OFF_RUNS
    );
  }

  /** A shard takes its share of the first faults, and all that follows from those. */
  #shareOf(singles: Injection[]): Injection[] {
    const { index, count: shards } = this.#options.shard ?? { index: 1, count: 1 };
    const order = singles.map(describeInjection).toSorted();
    return singles.filter((single) => order.indexOf(describeInjection(single)) % shards === index - 1);
  }

  #drawCount(): number {
    const { index, count: shards } = this.#options.shard ?? { index: 1, count: 1 };
    const runs =
      this.#options.runs ?? (this.#runner.outline.kind === 'function' ? RANDOM_RUNS_IN_PROCESS : 0);
    return Math.floor((runs + shards - index) / shards);
  }

  #estimate({ sites }: RunReport, singles: Injection[], draws: number, runMs: number): void {
    const pairs = singles.reduce(
      (sum, first) => sum + this.#candidates.after({ fired: [first], sites }).length,
      0,
    );
    const schedules = [singles.length, pairs]
      .slice(0, this.#maxFaults)
      .reduce((sum, more) => sum + more, draws);
    const { outline, lanes } = this.#runner;
    this.#options.onEstimate?.({
      name: outline.name,
      sites: sites.length,
      schedules,
      durationMs: (schedules * runMs) / lanes,
    });
  }

  #result(stale: Schedule[]): Exploration {
    const { outline, isolation } = this.#runner;
    const { runs, schedules, sites, faults, held, cutOff, violations, invariants } = this.#findings;
    const isCut = this.#leftOut.exhaustive + this.#leftOut.random > 0;
    const lacksSingles = this.#leftOut.exhaustive > 0 && this.#exhaustiveTo === 0;
    const doubt =
      this.#whyInconclusive ??
      (cutOff[0] && cutOffProblem(cutOff[0], this.#runner)) ??
      (lacksSingles
        ? `The budget ran out with ${count(this.#leftOut.exhaustive, 'single fault')} still to run. Raise --budget, or lower \`holdFor\`.`
        : undefined);
    const verdict = violations.length > 0 ? 'fail' : doubt ? 'inconclusive' : 'pass';
    return {
      name: outline.name,
      verdict,
      runs,
      complete: verdict !== 'inconclusive' && !isCut,
      violations,
      reason: verdict === 'inconclusive' ? doubt : undefined,
      stale,
      sites: sites.size,
      faults: outline.faults.filter((fault) => faults.has(fault)),
      schedules,
      exhaustiveTo: this.#exhaustiveTo,
      leftOut: this.#leftOut,
      held,
      invariants: [...invariants],
      isolation,
      shard: this.#options.shard,
      seed: this.#seed,
      durationMs: Math.round(realNow() - this.#began),
    };
  }
}

function* grow(stems: readonly Stem[]): Generator<Schedule> {
  for (const { fired, next } of stems) for (const injection of next) yield [...fired, injection];
}
