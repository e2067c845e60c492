import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Project } from '../src/config/project.ts';
import type { AgentStatus } from '../src/halts/status.ts';
import { withScratchFolder } from '../src/pods/scratch.ts';
import { openServices } from '../src/server/services.ts';
import type { Tally } from './bystander/agent.ts';
import { OPERATIONS } from './bystander/operations.ts';
import type { Figure } from './figure.ts';
import { fill, POLICY, SPANS_PER_TRACE } from './history.ts';
import { residentMb, serve, type Served, until, writeProject } from './served.ts';

const TRACES = [10_000, 100_000];
const QUIET_MS = 5000;
const HALT_EVERY_MS = 500;

const CONFIG = {
  ...POLICY,
  agents: { ...POLICY.agents, healthy: {}, faulty: {} },
  tools: {
    ...POLICY.tools,
    greet: { failsWhen: '.*(error|failed).*', args: { name: { pattern: '([A-Za-z]+ ?)+' } } },
  },
};

interface Watched extends Tally {
  haltMs: number;
  memoryMb: number;
}

/** A healthy guard beside each heavy thing that a server is asked to do. The baseline is the same server at rest. */
export function measure(): Promise<Figure[]> {
  return withScratchFolder(async (root) => {
    const project = writeProject(root, CONFIG);
    const now = Date.now();
    const figures: Figure[] = [];
    for (const [index, traces] of TRACES.entries()) {
      const services = await openServices(project);
      await fill(services, now, TRACES[index - 1] ?? 0, traces).finally(() => services.close());
      figures.push(...(await beside(project, traces)));
    }
    return figures;
  });
}

async function beside(project: Project, traces: number): Promise<Figure[]> {
  let served = await serve(project);
  const { token } = await served.api.post<{ token: string }>('tokens', { name: 'pods', role: 'admin' });
  const agent = fork(new URL('bystander/agent.js', import.meta.url), [served.url, token], {
    cwd: project.root,
  });
  const events = `${(traces * SPANS_PER_TRACE).toLocaleString('en-US')} events`;
  try {
    await until(async () =>
      (await served.api.get<AgentStatus>('agents/faulty')).replicas.some(({ isLive }) => isLive),
    );
    await watch(served, agent, () => sleep(HALT_EVERY_MS));
    const quiet = await watch(served, agent, () => sleep(QUIET_MS));
    const figures: Figure[] = [];
    for (const [name, prepare] of Object.entries(OPERATIONS))
      figures.push(
        ...figuresOf(`${events}, ${name}`, await watch(served, agent, prepare(served, traces)), quiet),
      );

    await served.stop();
    served = await serve(project, ['--port', new URL(served.url).port]);
    await sleep(QUIET_MS);
    const { refused } = await tallyOf(agent);
    return [
      ...figures,
      { name: `${events}, a restart: refused`, unit: 'writes', value: refused, target: '0' },
    ];
  } finally {
    agent.kill();
    await served.stop();
  }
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
  await Promise.all([
    work().finally(() => ended.abort()),
    sample('haltMs', HALT_EVERY_MS, () => timeHalt(served)),
    sample('memoryMb', 200, () => residentMb(served.pid)),
  ]);
  const tally = await tallyOf(agent);
  if (tally.writes + tally.refused === 0) throw new Error('The healthy agent made no call.');
  return { ...tally, ...peaks };
}

async function timeHalt({ api }: Served): Promise<number> {
  const began = performance.now();
  await api.post('agents/faulty/halt');
  await until(
    async () => (await api.get<AgentStatus>('agents/faulty')).halts[0]?.proof.status === 'holds',
    5,
  );
  const tookMs = performance.now() - began;
  await api.post('agents/faulty/resume');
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
    {
      name: `${name}: refused`,
      unit: `of ${watched.writes + watched.refused} writes`,
      value: watched.refused,
      target: '0',
    },
    compared('longest lease delay', 'leaseDelayMs', 'ms'),
    compared('slowest verified halt', 'haltMs', 'ms', 'under 250 ms'),
    compared('peak memory', 'memoryMb', 'MB', 'under 400 MB'),
  ];
}
