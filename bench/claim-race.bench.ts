import { fork } from 'node:child_process';
import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { loadProject, type Project } from '../src/config/project.ts';
import { withScratchFolder } from '../src/pods/scratch.ts';
import type { Race, RaceResult } from './claims/racers.ts';
import type { Figure } from './figure.ts';
import { POSTGRES, withProject } from './project.ts';
import { serve, type Served } from './served.ts';

const [REPLICAS, IDENTITIES, PROCESSES] = [100, 10_000, 2];
/** How many replicas try each identity, at about the same moment. With 100, every replica tries every one. */
const RIVALS = Number(process.env.FIREBREAK_BENCH_RIVALS || 2);
const FLAGS = ['--port', '0', '--no-worker'];
const CONFIG = { agents: { bot: {} }, tools: { send: { identity: ['id'], once: '30d' } } };

/** Real guards race for identities, and the writes are counted in the tool. Their events go nowhere. On PostgreSQL they use two servers. */
export function measure(): Promise<Figure[]> {
  return withProject(CONFIG, (project) =>
    withScratchFolder(async (twin) => {
      cpSync(project.root, twin, { recursive: true });
      const projects = POSTGRES ? [project, loadProject(twin)] : [project];
      const servers = await Promise.all(projects.map((one) => serve(one, FLAGS)));
      return race(project, servers).finally(() => Promise.all(servers.map((served) => served.stop())));
    }),
  );
}

async function race({ root }: Project, servers: Served[]): Promise<Figure[]> {
  const began = performance.now();
  const results = await Promise.all(
    Array.from({ length: PROCESSES }, async (_, process): Promise<RaceResult> => {
      const { url = '', token = '' } = servers[process % servers.length] ?? {};
      // Neighbours are rivals, and are in different processes.
      const replicas = Array.from({ length: REPLICAS / PROCESSES }, (_none, index) => ({
        first: Math.floor((index * PROCESSES + process) / RIVALS),
        step: REPLICAS / RIVALS,
      }));
      const settings: Race = { server: { url, token }, replicas, identities: IDENTITIES };
      const racers = fork(new URL('claims/racers.js', import.meta.url), [JSON.stringify(settings)], {
        cwd: root,
      });
      return (await once(racers, 'message'))[0];
    }),
  );
  const seconds = (performance.now() - began) / 1000;
  const written = results.flatMap((result) => result.written);
  const refused = (why: string): number =>
    results.reduce((sum, result) => sum + (result.refused[why] ?? 0), 0);
  const unsettled =
    (await servers[0]?.api('GET agents/:name', { params: { name: 'bot' } }))?.unsettledClaims ?? NaN;
  return [
    {
      name: `writes of ${REPLICAS} replicas on ${servers.length === 1 ? 'one server' : 'two servers'}`,
      unit: 'writes',
      value: written.length,
      target: 'exactly 10,000',
    },
    {
      name: 'identities with no write, or with a second',
      unit: 'identities',
      value: IDENTITIES + written.length - 2 * new Set(written).size,
      target: '0',
    },
    { name: 'tries refused as repeats', unit: 'tries', value: refused('repeat') },
    { name: 'tries that got no answer', unit: 'tries', value: refused('no-lease'), target: '0' },
    { name: 'claims left unsettled', unit: 'claims', value: unsettled, target: '0' },
    { name: 'tries', unit: 'a second', value: (IDENTITIES * RIVALS) / seconds },
  ];
}
