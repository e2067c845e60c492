import type { Pace } from '../pods/time/pace.ts';
import { claimsSuccess, type History } from './history.ts';
import { INVARIANTS } from './invariants/index.ts';
import type { Invariant } from './invariants/invariant.ts';
import { type Account, accountsOf } from './oracle/account.ts';
import { type Oracle, oracleOf } from './oracle/oracle.ts';
import type { Scenario } from './scenario.ts';
import type { Schedule } from './schedule.ts';

/** In process, the clean runs that show what a clock or chance decides. The first is always made. */
const VARIATIONS = [1, 2, 3, 4];

export interface Judgement {
  /** The run, with each repeat under the identity of the write that it repeats. */
  run: History;
  checked: string[];
  broken: { invariant: string; advice: string }[];
}

/** Checks a scenario's runs against its invariants, and makes whatever clean runs the oracle needs. */
export class Judge {
  readonly #scenario: Scenario;
  readonly #runClean: (variation: number) => Promise<History>;
  readonly #cleanRuns: History[] = [];
  /** The differences that have led to a further clean run. */
  readonly #rechecks = new Map<string, Promise<void>>();
  #oracle: Oracle = {};
  #learning: Promise<void> | undefined;

  /** @param runClean Makes a run with no fault. In process, each variation has a clock and a seed of its own. */
  constructor(scenario: Scenario, runClean: (variation: number) => Promise<History>) {
    this.#scenario = scenario;
    this.#runClean = runClean;
  }

  /** The invariants that have something to check in the scenario, or in one run of it. */
  invariantsOf(run?: History): Invariant[] {
    return INVARIANTS.filter((invariant) => invariant.appliesTo?.(this.#scenario, run) ?? true);
  }

  async judge(run: History, schedule: Schedule, pace?: Pace): Promise<Judgement> {
    if (schedule.length === 0) {
      if (this.#cleanRuns.length < 2) this.#learnFrom(run);
      return this.#check(run, accountsOf(run, this.#scenario, {}));
    }
    if (run.writes.length > 0 || !this.#scenario.expect) await (this.#learning ??= this.#learn());
    const accounts = accountsOf(run, this.#scenario, this.#oracle);
    const differences = accounts.flatMap(({ place, wrong }) =>
      wrong.flatMap(({ field }) => (field ? [`${place} ${field.join('.')}`] : [])),
    );
    if (differences.length === 0) return this.#check(run, accounts);
    await this.#reconsider(differences.join(), pace);
    return this.#check(run, accountsOf(run, this.#scenario, this.#oracle));
  }

  async #learn(): Promise<void> {
    const isFunction = this.#scenario.agent.kind === 'function';
    const missing = Math.max(0, (isFunction ? 1 : 2) - this.#cleanRuns.length);
    await this.#study([
      ...Array.from({ length: missing }, () => 0),
      ...(isFunction ? VARIATIONS.slice(0, 1) : []),
    ]);
  }

  /**
   * Two clean runs may agree by chance, as on a time in whole seconds. One that starts after the suspect run
   * has ended has a clock that has moved at least as far, so no write is called wrong until such a run agrees too.
   */
  #reconsider(difference: string, pace: Pace | undefined): Promise<void> {
    const isFunction = this.#scenario.agent.kind === 'function';
    // What a fast run finds is run again at real speed before it is reported.
    if (!isFunction && pace !== 'fast') return this.#study([0]);
    const key = isFunction ? '' : difference;
    const study = this.#rechecks.get(key) ?? this.#study(isFunction ? VARIATIONS.slice(1) : [0]);
    this.#rechecks.set(key, study);
    return study;
  }

  async #study(variations: number[]): Promise<void> {
    for (const variation of variations) {
      const run = await this.#runClean(variation);
      // On another date an agent may rightly do other work, which says nothing of this job's fields.
      if (variation === 0 || workOf(run) === workOf(this.#cleanRuns[0])) this.#learnFrom(run);
    }
  }

  #learnFrom(run: History): void {
    if (!claimsSuccess(run)) return;
    this.#cleanRuns.push(run);
    this.#oracle = oracleOf(this.#cleanRuns);
  }

  #check(run: History, accounts: Account[]): Judgement {
    const invariants = this.invariantsOf(run);
    const broken = invariants.flatMap((invariant) => {
      const advice = invariant.check(run, this.#scenario, accounts);
      return advice === undefined ? [] : [{ invariant: invariant.name, advice }];
    });
    const checked = invariants.map(({ name }) => name);
    if (broken.length === 0) return { run, checked, broken };
    const repeated = new Map(
      accounts.flatMap(({ repeats }) => repeats.map(({ first, again }) => [again.seen, first.identity])),
    );
    const calls = run.calls.map((call) =>
      repeated.has(call) ? { ...call, identity: repeated.get(call) } : call,
    );
    return { run: { ...run, calls }, checked, broken };
  }
}

function workOf(run: History | undefined): string | undefined {
  return run?.ledger
    .map(({ service, route }) => `${service} ${route}`)
    .toSorted()
    .join();
}
