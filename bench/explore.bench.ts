import { realNow } from '../src/chaos/real-time.ts';
import { localRunner } from '../src/chaos/runners/local-runner.ts';
import {
  defineScenario,
  explore,
  type ExploreOptions,
  json,
  model,
  payments,
  type ScenarioDefinition,
  scripted,
} from '../src/index.ts';
import { withScratchFolder } from '../src/pods/scratch.ts';
import { agent, client, FAULTS, MODEL, PAYMENTS, SCRIPT, tally } from './explore/agent.ts';
import { testByHand } from './explore/by-hand.ts';
import { type Figure, median } from './figure.ts';

const ROUNDS = 3;
const RUNS_PER_ROUND = 1500;
const HTTP_RUNS_PER_ROUND = 250;
const MEMORY_RUNS = 20_000;
const WARM_RUNS = 2000;

const definition: ScenarioDefinition = {
  name: 'six-calls',
  services() {
    const shop = payments();
    shop.routes['POST /notes'] = {
      identity: ['body.order_id'],
      respond: () => json({ status: 'succeeded' }),
    };
    return { model: { origin: MODEL, ...model(scripted(SCRIPT)) }, payments: { origin: PAYMENTS, ...shop } };
  },
  expect: { 'payments POST /refunds': 1, 'payments POST /notes': 1 },
  faults: [...FAULTS],
  agent,
};
const scenario = defineScenario(definition);
const withMsw = defineScenario({ ...definition, transport: 'msw' });

/** Only random schedules, which are what a test by hand runs. */
async function search(
  runs: number,
  seed: number,
  more: ExploreOptions = {},
  searched = scenario,
): Promise<void> {
  const { verdict, reason } = await explore(searched, { maxFaults: 0, runs, seed, ...more });
  if (verdict !== 'pass') throw new Error(`The search's verdict is ${verdict}. ${reason}`);
}

type Side = (runs: number, seed: number) => Promise<void>;

/** Runs a second, with all sides on this one thread and taking turns. The first round only warms up. */
async function race(runs: number, ...racers: Side[]): Promise<{ rate: number; calls: number }[]> {
  const sides = racers.map((run) => ({ run, rates: new Array<number>(), calls: 0 }));
  for (let round = 0; round <= ROUNDS; round++) {
    for (const side of sides) {
      gc?.();
      tally.calls = 0;
      const began = realNow();
      await side.run(runs, round + 1);
      if (round === 0) continue;
      side.rates.push((runs * 1000) / (realNow() - began));
      side.calls += tally.calls / runs / ROUNDS;
    }
  }
  return sides.map(({ rates, calls }) => ({ rate: median(rates), calls }));
}

async function speed(): Promise<Figure[]> {
  const searchWithMsw: Side = (runs, seed) => search(runs, seed, {}, withMsw);
  const [direct, msw, byHand] = await race(RUNS_PER_ROUND, search, searchWithMsw, testByHand);
  client.kind = 'node:http';
  const [overHttp, mswOverHttp, byHandOverHttp] = await race(
    HTTP_RUNS_PER_ROUND,
    search,
    searchWithMsw,
    testByHand,
  );
  client.kind = 'fetch';
  const rate = (name: string, ours: typeof direct, theirs: typeof direct): Figure => ({
    name: `explore: ${name}`,
    unit: 'runs/s',
    value: ours?.rate ?? NaN,
    baseline: { name: 'by hand, with MSW, fast-check and fake timers', value: theirs?.rate ?? NaN },
  });
  return [
    {
      ...rate('an openai agent of six calls', direct, byHand),
      ratio: 'exploreVsHandWritten',
      target: 'at least 6×',
    },
    {
      ...rate('the same, with `transport: msw`', msw, byHand),
      ratio: 'exploreMswVsHandWritten',
      target: 'at least 1.5×',
    },
    { ...rate('the same agent on node:http', overHttp, byHandOverHttp), target: 'at least 1.5×' },
    rate('the same agent on node:http, with `transport: msw`', mswOverHttp, byHandOverHttp),
    {
      name: 'explore: calls in a faulted run',
      unit: 'calls',
      value: direct?.calls ?? NaN,
      baseline: { name: 'by hand', value: byHand?.calls ?? NaN },
      target: 'the same work',
    },
  ];
}

async function memory(): Promise<Figure> {
  const heaps: number[] = [];
  await search(MEMORY_RUNS, 1, {
    onProgress({ done }) {
      if (done !== WARM_RUNS && done !== MEMORY_RUNS) return;
      gc?.();
      heaps.push(process.memoryUsage().heapUsed / 2 ** 20);
    },
  });
  const [early = NaN, late = NaN] = heaps;
  return {
    name: 'explore: live heap after 20,000 runs',
    unit: 'MiB',
    value: late,
    baseline: { name: 'after 2,000', value: early },
    target: 'flat',
  };
}

async function determinism(): Promise<Figure> {
  const schedule = [
    { fault: 'unavailable', site: 'model POST /chat/completions #2' },
    { fault: 'lost-reply', site: 'payments POST /refunds #1' },
    { fault: 'pod-replace', site: 'payments POST /notes #1', when: 'after-commit' },
  ] as const;
  const histories: string[] = [];
  await withScratchFolder(async (scratch) => {
    const runner = await localRunner(scenario, { scratch, lanes: 1 });
    for (let run = 0; run < 100; run++) histories.push(JSON.stringify(await runner.history(schedule)));
    await runner.close();
  });
  return {
    name: 'explore: runs of one schedule with the same history',
    unit: 'of 100',
    value: histories.filter((history) => history === histories[0]).length,
    target: '100',
  };
}

export async function measure(): Promise<Figure[]> {
  return [...(await speed()), await memory(), await determinism()];
}
