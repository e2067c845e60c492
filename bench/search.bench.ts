import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { withRunner } from '../src/chaos/runners/index.ts';
import type { Runner } from '../src/chaos/runners/runner.ts';
import { loadScenarioFile } from '../src/chaos/scenario-file.ts';
import { type Exploration, explore, type ExploreOptions } from '../src/chaos/search.ts';
import { Candidates } from '../src/chaos/search/candidates.ts';
import { Runs } from '../src/chaos/search/runs.ts';
import { PACKAGE_ROOT } from '../src/package-root.ts';
import type { Verdict } from '../src/verdict.ts';
import type { Figure } from './figure.ts';

const SCENARIO = join(PACKAGE_ROOT, 'bench/search/twelve-calls.yaml');
/** The full search takes too long to wait for, so its rate is measured on this many pairs, evenly spread. */
const SAMPLE = 60;

async function timed(flaw: string, options: ExploreOptions, right: Verdict): Promise<[number, Exploration]> {
  const began = performance.now();
  const result = await explore(loadScenarioFile(SCENARIO, { FLAW: flaw }), options);
  if (result.verdict !== right)
    throw new Error(`The search's verdict is ${result.verdict}. ${result.reason}`);
  return [(performance.now() - began) / 1000, result];
}

/** Pairs of faults a second, with every wait waited out and every start cold. */
async function rateInRealTime(runner: Runner): Promise<number> {
  const runs = new Runs(runner, {});
  const candidates = new Candidates(runner.outline.faults);
  const clean = await runs.one([]);
  await runs.one([]);
  const pairs = candidates
    .after(clean)
    .flatMap((first) => candidates.after({ ...clean, fired: [first] }).map((second) => [first, second]));
  const sample = pairs.filter((_pair, at) => at % Math.floor(pairs.length / SAMPLE) === 0);
  const progress = { phase: 2, done: 0, planned: sample.length };
  await runs.all(sample.map((schedule) => ({ schedule })).values(), progress);
  return 1000 / runs.timeFor(1);
}

export async function measure(): Promise<Figure[]> {
  const workers = 2 * availableParallelism();
  const realRate = await withRunner(loadScenarioFile(SCENARIO), { workers }, rateInRealTime);
  const [seconds, { schedules, standsFor }] = await timed('none', { quick: true }, 'pass');
  const [lastWrite] = await timed('last-write', {}, 'fail');
  const [farApart] = await timed('far-apart', {}, 'fail');
  const name = 'in real time, two runs a core';
  return [
    {
      name: `search: a Python agent of 12 calls, with --quick (${schedules} schedules for ${standsFor})`,
      unit: 'searches/h',
      value: 3600 / seconds,
      baseline: { name: `every schedule, ${name}`, value: (3600 * realRate) / standsFor },
      ratio: 'quickVsFullSearch',
      target: 'at least 50×',
    },
    {
      name: 'search: runs of that agent',
      unit: 'runs/s',
      value: schedules / seconds,
      baseline: { name, value: realRate },
      target: 'at least 5×',
    },
    {
      name: 'search: to find two faults at the last write',
      unit: 's',
      value: lastWrite,
      target: 'under 120',
    },
    { name: 'search: to find two faults eight calls apart', unit: 's', value: farApart, target: 'under 240' },
  ];
}
