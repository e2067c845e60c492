import type { Pace } from '../../pods/time/pace.ts';
import { realNow } from '../real-time.ts';
import type { Runner, RunReport } from '../runners/runner.ts';
import type { Schedule } from '../schedule.ts';
import type { ExploreOptions, SearchProgress } from './exploration.ts';
import { Findings } from './findings.ts';

/** Each run that hangs costs a whole timeout, and the first has already ruled out a pass. */
const MAX_CUT_OFF_RUNS = 3;

/** Runs schedules within a search's budget, and keeps what they show. */
export class Runs {
  readonly runner: Runner;
  readonly options: ExploreOptions;
  findings: Findings;
  /** Every run so far, those whose results were set aside too. */
  count = 0;
  pace: Pace = 'real';
  lanes: number;
  readonly #began = realNow();
  readonly #inBulk = { runs: 0, ms: 0 };

  constructor(runner: Runner, options: ExploreOptions) {
    this.runner = runner;
    this.options = options;
    this.findings = new Findings(runner.outline.invariants);
    this.lanes = runner.lanes;
  }

  get elapsedMs(): number {
    return realNow() - this.#began;
  }

  /** How long so many more runs would take, at the rate so far. */
  timeFor(runs: number): number {
    const done = this.#inBulk.runs > 0 ? this.#inBulk : { runs: this.count, ms: this.elapsedMs };
    return runs === 0 ? 0 : Math.round((runs * done.ms) / done.runs);
  }

  /** Sets aside all that was found, and goes back to real speed. */
  startOver(lanes = this.lanes): void {
    this.findings = new Findings(this.runner.outline.invariants);
    this.pace = 'real';
    this.lanes = lanes;
    Object.assign(this.#inBulk, { runs: 0, ms: 0 });
  }

  async one(schedule: Schedule): Promise<RunReport> {
    const report = await this.aside(schedule, this.pace);
    this.findings.add(report);
    return report;
  }

  /** A run that adds nothing to the findings. */
  async aside(schedule: Schedule, pace: Pace): Promise<RunReport> {
    this.count++;
    const report = await this.runner.run(schedule, pace);
    if (pace === 'real' || !this.runner.timing?.().wasNoticed) return report;
    this.pace = 'real';
    return this.aside(schedule, 'real');
  }

  /** Keeps every lane busy until the items, or the budget, run out. It counts them in `progress.done`. */
  async all<Item extends { schedule: Schedule }>(
    items: Iterator<Item>,
    progress: Omit<SearchProgress, 'name'>,
    onReport: (item: Item, report: RunReport) => void = () => {},
  ): Promise<void> {
    const began = realNow();
    const mistakes: unknown[] = [];
    const lane = async (): Promise<void> => {
      while (mistakes.length === 0 && !this.#mustStop()) {
        const next = items.next();
        if (next.done) return;
        onReport(next.value, await this.one(next.value.schedule));
        progress.done++;
        this.#inBulk.runs++;
        this.options.onProgress?.({ name: this.runner.outline.name, ...progress });
      }
    };
    await Promise.all(
      Array.from({ length: this.lanes }, () => lane().catch((error: unknown) => mistakes.push(error))),
    );
    this.#inBulk.ms += realNow() - began;
    if (mistakes.length > 0) throw mistakes[0];
  }

  #mustStop(): boolean {
    return (
      this.elapsedMs > (this.options.budgetMs ?? Infinity) || this.findings.cutOff.length >= MAX_CUT_OFF_RUNS
    );
  }
}
