import { randomBytes } from 'node:crypto';
import { copyFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import Sqlite from 'better-sqlite3';
import { loadProject } from '../src/config/project.ts';
import { statePath } from '../src/config/project-folder.ts';
import type { Keyring } from '../src/policy/keyring.ts';
import { purgeNow } from '../src/server/routes/governance.ts';
import { openServices } from '../src/server/services.ts';
import { type Figure, median } from './figure.ts';

const TRACES = 20_000;
const EVENTS_PER_TRACE = 10;
const SUBJECTS = 200;
const ROUNDS = 3;

/** Purges one subject of 200 from 200,000 events, beside the least that SQLite needs to leave no byte of it. */
export async function measure(): Promise<Figure[]> {
  const project = loadProject(mkdtempSync(join(tmpdir(), 'firebreak-bench-')));
  const services = await openServices(project);
  try {
    const [file, twin] = [statePath(project, 'firebreak.db'), statePath(project, 'twin.db')];
    fill(file, services.keyring);
    copyFileSync(file, twin);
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
      if (store?.state !== 'gone' || store.found !== TRACES / SUBJECTS)
        throw new Error('The purge fell short.');
    }
    const baseline = { name: 'one DELETE, VACUUM and checkpoint', value: median(rounds.bare) };
    return [
      { name: 'purge a subject from 200,000 events', unit: 'ms', value: median(rounds.purge), baseline },
      { name: "that purge's longest hold on the server", unit: 'ms', value: median(rounds.stall), baseline },
    ];
  } finally {
    await services.close();
    rmSync(project.root, { recursive: true });
  }
}

function fill(file: string, keyring: Keyring): void {
  const database = new Sqlite(file);
  const insert = database.prepare(
    "insert into events (trace_id, span_id, agent, started_at, unfinished, body) values (?, ?, 'bench', ?, 0, ?)",
  );
  database.transaction(() => {
    for (let trace = 0; trace < TRACES; trace++) {
      const id = randomBytes(16).toString('hex');
      const body = JSON.stringify({
        rest: 'x'.repeat(400),
        customer: keyring.pseudonym(`c-${trace % SUBJECTS}`),
      });
      for (let span = 0; span < EVENTS_PER_TRACE; span++) insert.run(id, String(span), trace, body);
    }
  })();
  database.pragma('wal_checkpoint(truncate)');
  database.close();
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
