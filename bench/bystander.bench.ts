import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { tell } from '../src/cli/output.ts';
import type { Project } from '../src/config/project.ts';
import type { Tally } from './bystander/agent.ts';
import { OPERATIONS } from './bystander/operations.ts';
import type { Figure } from './figure.ts';
import { fill, POLICY, sizes } from './history.ts';
import { withProject } from './project.ts';
import { residentMb, serve, type Served, until } from './served.ts';

const QUIET_MS = 5000;
const RECOVERY_MS = 7000;
const HALT_EVERY_MS = 500;

const CONFIG = {
  ...POLICY,
  agents: { ...POLICY.agents, healthy: {}, faulty: {}, sender: {} },
  tools: {
    ...POLICY.tools,
    greet: { failsWhen: '.*(error|failed).*', args: { name: { pattern: '([A-Za-z]+ ?)+' } } },
  },
};

interface Watched extends Tally {
  tookMs: number;
  haltMs: number;
  memoryMb: number;
}

/** A healthy guard beside each heavy thing that a server is asked to do. The baseline is the same server at rest. */
export async function measure(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const size of sizes(100_000, 1_000_000)) {
    await withProject(CONFIG, async (project) => {
      await fill(project, size);
      figures.push(...(await beside(project, `${size.toLocaleString('en-US')} events`)));
    });
  }
  return figures;
}

async function beside(project: Project, events: string): Promise<Figure[]> {
  let served = await serve(project);
  const { token } = await served.api('POST tokens', { body: { name: 'pods', role: 'admin' } });
  const agent = fork(new URL('bystander/agent.js', import.meta.url), [served.url, token], {
    cwd: project.root,
  });
  try {
    await until(async () =>
      (await served.api('GET agents/:name', { params: { name: 'faulty' } })).replicas.some(
        ({ isLive }) => isLive,
      ),
    );
    await watch(served, agent, () => sleep(HALT_EVERY_MS));
    const quiet = await watch(served, agent, () => sleep(QUIET_MS));
    const figures: Figure[] = [];
    for (const [name, prepare] of Object.entries(OPERATIONS)) {
      const watched = await watch(served, agent, prepare(served));
      const [seconds, haltMs, memoryMb] = [watched.tookMs / 1000, watched.haltMs, watched.memoryMb].map(
        Math.round,
      );
      tell(
        `  ${events}, ${name}: ${watched.refused} refused in ${seconds} s, halt ${haltMs} ms, ${memoryMb} MB`,
      );
      figures.push(...figuresOf(`${events}, ${name}`, watched, quiet));
    }

    agent.send('block');
    figures.push(...(await recovery(`${events}, the agent blocks for 5.5 s`, agent)));
    await served.stop();
    served = await serve(project, ['--port', new URL(served.url).port]);
    return [...figures, ...(await recovery(`${events}, a restart`, agent))];
  } finally {
    agent.kill();
    await served.stop();
  }
}

async function recovery(name: string, agent: ChildProcess): Promise<Figure[]> {
  await sleep(RECOVERY_MS);
  const tally = await tallyOf(agent);
  return [refusals(name, tally), { name: `${name}: slowest write`, unit: 'ms', value: tally.slowestWriteMs }];
}

function refusals(name: string, { writes, refused }: Tally): Figure {
  return { name: `${name}: refused`, unit: `of ${writes + refused} writes`, value: refused, target: '0' };
}

/** Runs `work`, and meanwhile halts another agent twice a second and samples the server's memory. */
async function watch(served: Served, agent: ChildProcess, work: () => Promise<unknown>): Promise<Watched> {
  const peaks = { haltMs: 0, memoryMb: 0 };
  const ended = new AbortController();
  async function sample(
    key: keyof typeof peaks,
    everyMs: number,
    read: () => Promise<number>,
  ): Promise<void> {
    do {
      await sleep(everyMs);
      const value = await read();
      peaks[key] = Math.max(peaks[key], value);
    } while (!ended.signal.aborted);
  }
  await tallyOf(agent);
  const began = performance.now();
  await Promise.all([
    work().finally(() => ended.abort()),
    sample('haltMs', HALT_EVERY_MS, () => timeHalt(served)),
    sample('memoryMb', 200, () => residentMb(served.pid)),
  ]);
  const tookMs = performance.now() - began;
  const tally = await tallyOf(agent);
  if (tally.writes + tally.refused === 0) throw new Error('The healthy agent made no call.');
  return { ...tally, ...peaks, tookMs };
}

async function timeHalt({ api }: Served): Promise<number> {
  const began = performance.now();
  await api('POST agents/:name/halt', { params: { name: 'faulty' } });
  await until(
    async () =>
      (await api('GET agents/:name', { params: { name: 'faulty' } })).halts[0]?.proof.status === 'holds',
    5,
  );
  const tookMs = performance.now() - began;
  await api('POST agents/:name/resume', { params: { name: 'faulty' } });
  return tookMs;
}

async function tallyOf(agent: ChildProcess): Promise<Tally> {
  agent.send('tally');
  const [tally] = await once(agent, 'message');
  return tally;
}

function figuresOf(name: string, watched: Watched, quiet: Watched): Figure[] {
  const compared = (what: string, key: keyof Watched, unit: string, target?: string): Figure => ({
    name: `${name}: ${what}`,
    unit,
    value: watched[key],
    baseline: { name: 'at rest', value: quiet[key] },
    target,
  });
  return [
    refusals(name, watched),
    { name: `${name}: took`, unit: 's', value: watched.tookMs / 1000 },
    compared('longest lease delay', 'leaseDelayMs', 'ms'),
    compared('slowest verified halt', 'haltMs', 'ms', 'under 250 ms'),
    compared('peak memory', 'memoryMb', 'MB', 'under 400 MB'),
  ];
}
