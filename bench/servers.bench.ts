import { cpSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadProject, type Project } from '../src/config/project.ts';
import { loadKeyring } from '../src/config/pseudonym-keys.ts';
import { withScratchFolder } from '../src/pods/scratch.ts';
import { EventBuilder } from '../src/policy/event-builder.ts';
import { type Figure, median } from './figure.ts';
import { POLICY, SPANS_PER_TRACE, traceOf } from './history.ts';
import { administer, POSTGRES, withProject } from './project.ts';
import { serve, type Served } from './served.ts';

const AGENTS = ['a', 'b', 'c', 'd'];
const TRACES_PER_REQUEST = 20;
const REQUESTS_PER_AGENT = 40;
const ROUNDS = 3;
const FLAGS = ['--port', '0', '--no-worker'];

/** Four agents send events as fast as they are taken: to one server on PostgreSQL, and then to two. */
export async function measure(): Promise<Figure[]> {
  if (!POSTGRES) return [];
  const agents = Object.fromEntries(AGENTS.map((name) => [name, {}]));
  return withProject({ ...POLICY, agents }, (project) =>
    withScratchFolder(async (twin) => {
      cpSync(project.root, twin, { recursive: true });
      const servers = [await serve(project, FLAGS), await serve(loadProject(twin), FLAGS)];
      return figuresOf(project, servers).finally(() => Promise.all(servers.map((served) => served.stop())));
    }),
  );
}

async function figuresOf(project: Project, servers: Served[]): Promise<Figure[]> {
  await send(project, servers);
  const [one, two]: [Round[], Round[]] = [[], []];
  while (two.length < ROUNDS) {
    one.push(await send(project, servers.slice(0, 1)));
    two.push(await send(project, servers));
  }
  const rate = (rounds: Round[]): number => median(rounds.map(({ eventsPerSecond }) => eventsPerSecond));
  const waiters = two.flatMap((round) => round.waiters);
  return [
    {
      name: 'two servers take in',
      unit: 'events/s',
      value: rate(two),
      baseline: { name: 'one server', value: rate(one) },
    },
    {
      name: 'looks that found a wait for a lock',
      unit: `of ${waiters.length}`,
      value: waiters.filter(Boolean).length,
    },
  ];
}

interface Round {
  eventsPerSecond: number;
  /** How many connections waited for a lock, at each look. */
  waiters: number[];
}

let jobs = 0;

async function send(project: Project, servers: Served[]): Promise<Round> {
  const keyring = loadKeyring(project, { generate: false });
  const bodies = AGENTS.map((agent) => {
    const builder = new EventBuilder(project.config, keyring, agent);
    const events = () =>
      Array.from({ length: TRACES_PER_REQUEST }, () => traceOf(builder, Date.now(), jobs++)).flat();
    return Array.from({ length: REQUESTS_PER_AGENT }, () => JSON.stringify({ agent, events: events() }));
  });
  const began = performance.now();
  const sending = Promise.all(
    bodies.map(async (its, index) => {
      for (const body of its) await servers[index % servers.length]?.post('/api/v1/events', body, {}, 200);
    }),
  ).then(() => performance.now() - began);
  const waiters: number[] = [];
  for (;;) {
    const tookMs = await Promise.race([sending, sleep(200)]);
    if (tookMs)
      return {
        eventsPerSecond: (bodies.flat().length * TRACES_PER_REQUEST * SPANS_PER_TRACE * 1000) / tookMs,
        waiters,
      };
    waiters.push((await administer('select 1 from pg_locks where not granted')).length);
  }
}
