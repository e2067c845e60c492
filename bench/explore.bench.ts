import { realNow } from '../src/chaos/real-time.ts';
import { localRunner } from '../src/chaos/runners/local-runner.ts';
import {
  defineScenario,
  explore,
  type ExploreOptions,
  json,
  model,
  payments,
  scripted,
} from '../src/index.ts';
import { withScratchFolder } from '../src/pods/scratch.ts';
import { agent, FAULTS, MODEL, PAYMENTS, SCRIPT, tally } from './explore/agent.ts';
import { testByHand } from './explore/by-hand.ts';
import { type Figure, median } from './figure.ts';

const ROUNDS = 3;
const RUNS_PER_ROUND = 1500;
const MEMORY_RUNS = 20_000;
const WARM_RUNS = 2000;

const scenario = defineScenario({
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
});

/** Only random schedules, which are what a test by hand runs. */
async function search(runs: number, seed: number, more: ExploreOptions = {}): Promise<void> {
  const { verdict, reason } = await explore(scenario, { maxFaults: 0, runs, seed, ...more });
  if (verdict !== 'pass') throw new Error(`The search's verdict is ${verdict}. ${reason}`);
}

/** Runs a second, with both sides on this one thread and taking turns. The first round only warms up. */
async function speed(): Promise<Figure[]> {
  const sides = [search, testByHand].map((run) => ({ run, rates: new Array<number>(), calls: 0 }));
  for (let round = 0; round <= ROUNDS; round++) {
    for (const side of sides) {
      gc?.();
      tally.calls = 0;
      const began = realNow();
      await side.run(RUNS_PER_ROUND, round + 1);
      if (round === 0) continue;
      side.rates.push((RUNS_PER_ROUND * 1000) / (realNow() - began));
      side.calls += tally.calls / RUNS_PER_ROUND / ROUNDS;
    }
  }
  const [rate = NaN, rateByHand = NaN] = sides.map(({ rates }) => median(rates));
  const [calls = NaN, callsByHand = NaN] = sides.map((side) => side.calls);
  const name = 'by hand, with MSW, fast-check and fake timers';
  return [
    {
      name: 'explore: an openai agent of six calls',
      unit: 'runs/s',
      value: rate,
      baseline: { name, value: rateByHand },
      ratio: 'exploreVsHandWritten',
      target: 'at least 2×',
    },
    {
      name: 'explore: calls in a faulted run',
      unit: 'calls',
      value: calls,
      baseline: { name: 'by hand', value: callsByHand },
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
