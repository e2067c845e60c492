import type { Schedule } from '../../chaos/schedule.ts';
import { InputError } from '../../errors.ts';
import { canonical } from '../../digest.ts';
import type { Verdict } from '../../verdict.ts';
import type { SearchedScenario, Shard } from './shard.ts';

export interface Finding {
  name: string;
  scenario: string;
  invariant: string;
  schedule: Schedule;
  advice: string;
  /** The run's calls. */
  sequence: SearchedScenario['violations'][number]['sequence'];
  /** The shards that found it. */
  shards: number[];
  /** Its saved schedule. */
  file?: string;
}

export interface SuiteFailure {
  file: string;
  test: string;
  project: string;
  runs: number;
  seeds: number[];
}

export interface Summary {
  version: 1;
  verdict: Verdict;
  shards: Pick<Shard, 'index' | 'count' | 'seed' | 'durationMs'>[];
  isCanaryCaught: boolean;
  schedules: number;
  /** Whether every scenario's is. */
  complete: boolean;
  scenarios: Omit<SearchedScenario, 'doubt' | 'violations'>[];
  suites: { rounds: number; tests: number };
  findings: Finding[];
  failures: SuiteFailure[];
  /** Why finding nothing would not be a pass. */
  problems: string[];
}

/** Numbers the shards that a night should have had and these lack. */
export function missingShards(shards: readonly Shard[]): number[] {
  const [count = 0, other] = new Set(shards.map((shard) => shard.count));
  const present = new Set(shards.map(({ index }) => index));
  if (other !== undefined || present.size < shards.length)
    throw new InputError('These shards are from more than one night. Merge the output of one.');
  return Array.from({ length: count }, (_, at) => at + 1).filter((index) => !present.has(index));
}

/** A night as one result, with equal findings merged. */
export function summarize(
  unsorted: readonly Shard[],
  missing: readonly number[] = [],
  requireComplete = false,
): Summary {
  const shards = unsorted.toSorted((a, b) => a.index - b.index);
  const searches = shards.flatMap((shard) =>
    shard.searches.map((search) => ({ ...search, shard: shard.index })),
  );
  const suites = shards.flatMap((shard) => shard.suites ?? []);

  const findings = groups(
    searches.flatMap(({ name, scenario, shard, violations }) =>
      violations.map((violation) => ({ name, scenario, shard, ...violation })),
    ),
    ({ scenario, invariant, schedule }) => [scenario, invariant, schedule.map(canonical).toSorted()],
  ).map(({ first: { shard: _shard, ...finding }, all }) => ({
    ...finding,
    shards: all.map(({ shard }) => shard),
  }));
  const failures = groups(
    suites.flatMap(({ project, runs, failures: failed }) =>
      failed.map((failure) => ({ ...failure, project, runs })),
    ),
    ({ file, test }) => [file, test],
  ).map(({ first: { seed: _seed, ...failure }, all }) => ({
    ...failure,
    seeds: all.map(({ seed }) => seed),
  }));

  const scenarios = groups(searches, ({ scenario }) => scenario).map(
    ({ first: { name, scenario }, all }) => ({
      name,
      scenario,
      schedules: sum(all.map(({ schedules }) => schedules)),
      exhaustiveTo: missing.length > 0 ? 0 : Math.min(...all.map(({ exhaustiveTo }) => exhaustiveTo)),
      complete: missing.length === 0 && all.every(({ complete }) => complete),
      resumed: sum(all.map(({ resumed }) => resumed)),
      standsFor: sum(all.map(({ standsFor }) => standsFor)),
      leftOut: sum(all.map(({ leftOut }) => leftOut)),
      restMs: Math.max(...all.map(({ restMs }) => restMs)),
    }),
  );
  const complete = scenarios.every((one) => one.complete);
  const hasFinding = findings.length + failures.length > 0;

  const blind = shards.filter(({ canary }) => canary.violations.length === 0);
  const problems = [
    ...blind.map(({ canary }) =>
      `The canary (${canary.name}) must fail, and did not, so this night proves nothing. ${canary.doubt ?? ''}`.trim(),
    ),
    ...missing.map((index) => `Shard ${index} left no result.`),
    ...searches.flatMap(({ name, doubt }) => (doubt ? [`${name}: ${doubt}`] : [])),
    ...suites.flatMap(({ doubt }) => doubt ?? []),
    ...(requireComplete && !complete && !hasFinding
      ? ['The search is not complete, and --require-complete asks for that. Go on with --resume.']
      : []),
  ];
  return {
    version: 1,
    verdict: hasFinding && blind.length === 0 ? 'fail' : problems.length > 0 ? 'inconclusive' : 'pass',
    shards: shards.map(({ index, count, seed, durationMs }) => ({ index, count, seed, durationMs })),
    isCanaryCaught: blind.length === 0,
    schedules: sum(searches.map(({ schedules }) => schedules)),
    complete,
    scenarios,
    suites: { rounds: sum(suites.map(({ rounds }) => rounds)), tests: sum(suites.map(({ tests }) => tests)) },
    findings,
    failures,
    problems: [...new Set(problems)],
  };
}

function groups<T>(items: readonly T[], keyOf: (item: T) => unknown): { first: T; all: T[] }[] {
  const byKey = new Map<string, { first: T; all: T[] }>();
  for (const item of items) {
    const key = canonical(keyOf(item));
    const group = byKey.get(key) ?? { first: item, all: [] };
    group.all.push(item);
    byKey.set(key, group);
  }
  return [...byKey.values()];
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, one) => total + one, 0);
}
