import { copyFileSync } from 'node:fs';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import Sqlite from 'better-sqlite3';
import type { Project } from '../src/config/project.ts';
import { statePath } from '../src/config/project-folder.ts';
import { purgeNow } from '../src/server/routes/governance.ts';
import { openServices } from '../src/server/services.ts';
import { type Figure, median } from './figure.ts';
import { CUSTOMERS, fill, POLICY, SPANS_PER_TRACE } from './history.ts';
import { POSTGRES, withProject } from './project.ts';

const EVENTS = 200_000;
const ROUNDS = 3;

/** Purges one subject of 200 from 200,000 events, beside the least that SQLite needs to leave no byte of it. */
export async function measure(): Promise<Figure[]> {
  return POSTGRES ? [] : withProject(POLICY, figuresOf);
}

async function figuresOf(project: Project): Promise<Figure[]> {
  await fill(project, EVENTS);
  const twin = statePath(project, 'twin.db');
  copyFileSync(statePath(project, 'firebreak.db'), twin);
  const services = await openServices(project);
  try {
    const rounds = { purge: [] as number[], stall: [] as number[], bare: [] as number[] };
    for (let round = 0; round < ROUNDS; round++) {
      const subject = `c-${round}`;
      rounds.bare.push(deleteAndVacuum(twin, services.keyring.allPseudonyms(subject).join()));
      const stalls = monitorEventLoopDelay({ resolution: 1 });
      stalls.enable();
      const began = performance.now();
      const [store] = (await purgeNow(services, { actor: 'bench' }, { subject })).stores;
      rounds.purge.push(performance.now() - began);
      await new Promise((resolve) => setTimeout(resolve, 5));
      stalls.disable();
      rounds.stall.push(stalls.max / 1e6);
      if (store?.state !== 'gone' || store.found !== EVENTS / SPANS_PER_TRACE / CUSTOMERS)
        throw new Error('The purge fell short.');
    }
    const baseline = { name: 'one DELETE, VACUUM and checkpoint', value: median(rounds.bare) };
    return [
      { name: 'purge a subject from 200,000 events', unit: 'ms', value: median(rounds.purge), baseline },
      {
        name: "that purge's longest hold on the main thread",
        unit: 'ms',
        value: median(rounds.stall),
        baseline,
      },
    ];
  } finally {
    await services.close();
  }
}

function deleteAndVacuum(file: string, pseudonym: string): number {
  const database = new Sqlite(file);
  database.pragma('synchronous = FULL');
  const began = performance.now();
  database
    .prepare('delete from events where trace_id in (select trace_id from events where instr(body, ?))')
    .run(pseudonym);
  database.exec('vacuum').pragma('wal_checkpoint(truncate)');
  const tookMs = performance.now() - began;
  database.close();
  return tookMs;
}
