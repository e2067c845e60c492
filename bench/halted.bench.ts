import { statSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import type { Project } from '../src/config/project.ts';
import { statePath } from '../src/config/project-folder.ts';
import { createGuard } from '../src/guard/index.ts';
import type { Figure } from './figure.ts';
import { POLICY } from './history.ts';
import { POSTGRES, withProject } from './project.ts';
import { serve, type Served } from './served.ts';

const WEEK_OF_TRIES = 7 * 24 * 3600;
const RECORDED_TRIES = 2000;

/** What a week of retries, one each second, adds to the store. The baseline is tries of new jobs, which are all recorded. */
export async function measure(): Promise<Figure[]> {
  if (POSTGRES) return [];
  return withProject(POLICY, async (project) => {
    const served = await serve(project, ['--port', '0', '--no-worker']);
    try {
      await served.api('POST agents/:name/halt', { params: { name: 'bench' } });
      const retried = await bytesAdded(project, served, WEEK_OF_TRIES, () => 'stuck');
      const recorded = await bytesAdded(project, served, RECORDED_TRIES, (index) => `order-${index}`);
      const baseline = {
        name: 'every try recorded',
        value: (recorded * WEEK_OF_TRIES) / RECORDED_TRIES / 1e6,
      };
      return [{ name: "a halted agent's week of retries", unit: 'MB', value: retried / 1e6, baseline }];
    } finally {
      await served.stop();
    }
  });
}

async function bytesAdded(
  project: Project,
  { url, token }: Served,
  tries: number,
  orderOf: (index: number) => string,
): Promise<number> {
  const before = sizeOf(project);
  const guard = createGuard({
    agent: 'bench',
    project: project.root,
    server: { url, token },
    onWarning() {},
  });
  let paid = 0;
  const { lookup, refund } = guard.tools({
    lookup: (_args: { customer: string }) => ({}),
    refund: (_args: { order: string }) => ({ id: `re_${++paid}` }),
  });
  for (let index = 0; index < tries; index++) {
    const order = orderOf(index);
    const job = (): Promise<unknown> => lookup({ customer: 'c-1' }).then(() => refund({ order }));
    await guard.run({ input: {}, workId: order }, job).catch(() => {});
    if (index % 100 === 0) await nextTurn();
  }
  await guard.close();
  if (paid > 0) throw new Error('The halted agent wrote.');
  return sizeOf(project) - before;
}

function sizeOf(project: Project): number {
  const file = statePath(project, 'firebreak.db');
  const database = new Sqlite(file);
  database.pragma('wal_checkpoint(truncate)');
  database.close();
  return statSync(file).size;
}
