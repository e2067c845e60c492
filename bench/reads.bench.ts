import { withKeptProject } from './project.ts';
import { UNIT_MS } from '../src/time.ts';
import { type Figure, median } from './figure.ts';
import { fill, POLICY, sizes } from './history.ts';
import { serve, type Served } from './served.ts';

const WARM_UPS = 5;
const ROUNDS = 15;

/** What the console asks of a real server, by the size of its store. The baseline is the size before. */
export async function measure(): Promise<Figure[]> {
  const figures: Figure[] = [];
  let before: { events: string; times: Record<string, number> } | undefined;
  for (const size of sizes(100_000, 1_000_000, 10_000_000)) {
    const events = `${size.toLocaleString('en-US')} events`;
    const times = await withKeptProject(String(size), POLICY, async (project) => {
      const newest = await fill(project, size);
      const served = await serve(project, ['--port', '0', '--no-worker']);
      return timesOf(served, newest).finally(() => served.stop());
    });
    for (const [read, value] of Object.entries(times)) {
      figures.push({
        name: `${read}, in ${events}`,
        unit: 'ms',
        value,
        baseline: before && { name: before.events, value: before.times[read] ?? NaN },
        target: size > 1_000_000 ? 'at most 2×' : 'under 300 ms',
      });
    }
    before = { events, times };
  }
  return figures;
}

async function timesOf(served: Served, newest: number): Promise<Record<string, number>> {
  const { api } = served;
  const steps = [{ id: 'review', owner: 'on-call', action: 'review-effects', with: { agent: 'bench' } }];
  const { id } = await api('POST incidents', { body: { runbook: { name: 'bench', steps } } });
  await api('POST incidents/:id/window', {
    params: { id },
    body: { sinceMs: Date.now() - newest + UNIT_MS.h },
  });
  const { totals } = await api('GET incidents/:id/effects', { params: { id } });
  if (Math.abs(totals.writes - 3600) > 10) throw new Error(`The hour has ${totals.writes} writes.`);
  const times = {
    'a page of 50 traces': await timeOf(() => served.download('traces?purpose=audit')),
    "an hour's effects (3,600 writes)": await timeOf(() => served.download(`incidents/${id}/effects`)),
  };
  await served.cli('incident', 'cancel', id, '--reason', 'Measured.');
  return times;
}

async function timeOf(read: () => Promise<unknown>): Promise<number> {
  const samples: number[] = [];
  while (samples.length < WARM_UPS + ROUNDS) {
    const began = performance.now();
    await read();
    samples.push(performance.now() - began);
  }
  return median(samples.slice(WARM_UPS));
}
