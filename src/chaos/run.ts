import { mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Ending } from '../processes/child.ts';
import { withScratchFolder } from '../processes/scratch.ts';
import { Engine, type Sender } from './engine.ts';
import type { History } from './history.ts';
import type { Pod } from './pods/pod.ts';
import type { Scenario } from './scenario.ts';
import type { Schedule } from './schedule.ts';
import { TRANSPORTS } from './transports/index.ts';

/** Runs an agent once under a schedule, starting a new pod after each kill, until one ends by itself. */
export async function runSchedule(scenario: Scenario, schedule: Schedule): Promise<History> {
  await scenario.reset?.();
  const services = scenario.services();
  const engine = new Engine(services, schedule);
  const transport = (await TRANSPORTS[scenario.transport]())(scenario.holdForMs);

  /** One pod's life. It gives the ending, or else how a fault killed it. */
  async function live(
    name: string,
    env: Record<string, string>,
  ): Promise<Ending | { wipeEmptyDir: boolean }> {
    let pod: Pod | undefined;
    let killed: { wipeEmptyDir: boolean } | undefined;
    let isLate = false;
    const sender: Sender = {
      name,
      kill(how) {
        killed = how;
        pod?.kill();
      },
    };
    const addresses: Record<string, string> = {};
    for (const [service, { env: variable }] of Object.entries(services)) {
      addresses[variable] = await transport.expose((request) =>
        killed || isLate ? { kind: 'hold' } : engine.receive(service, request, sender),
      );
    }
    pod = scenario.start({ ...env, ...addresses });
    const deadline = setTimeout(() => {
      isLate = true;
      pod?.kill();
    }, scenario.timeoutMs);
    const ending = await pod.ended.finally(() => clearTimeout(deadline));
    if (engine.mistake) throw engine.mistake;
    if (isLate) return { kind: 'timed-out' };
    if (!killed) engine.reachEnd(sender);
    return killed ?? ending;
  }

  return withScratchFolder(async (folder) => {
    const made = (name: string): string =>
      mkdirSync(join(folder, name), { recursive: true }) ?? join(folder, name);
    const shared = { RUN_ID: basename(folder), VOLUME_DIR: made('volume') };
    for (let life = 1, emptyDir = 1; ; life++) {
      const ending = await live(`pod-${life}`, { ...shared, EMPTY_DIR: made(`empty-${emptyDir}`) });
      if ('kind' in ending) return engine.history(ending);
      if (ending.wipeEmptyDir) emptyDir++;
    }
  }).finally(() => transport.close());
}
