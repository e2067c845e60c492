import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { EVENTS_FILE, PLAN_FILE, REPLAY_VARIABLE } from '../../guard/replay/session.ts';
import type { Pod } from '../pod.ts';
import { expand } from '../../template.ts';
import { startProcessPod } from '../../pods/process-pod.ts';
import type { CommandAgent, Scenario } from '../scenario.ts';
import { loopback } from '../transports/loopback.ts';
import type { Transport } from '../transports/transport.ts';
import type { PodSpec, Stage, Runtime } from './stage.ts';

const FREEZE_MS = 3000;

const after: Runtime['after'] = (ms, act) => {
  const timer = setTimeout(act, ms);
  return () => clearTimeout(timer);
};

/** Real processes, real kills and real time. Each run has ports of its own, so several can go at once. */
export function commandStage({ holdForMs, timeoutMs }: Scenario, agent: CommandAgent): Stage {
  const maxFreezeMs = FREEZE_MS + (Number.isFinite(holdForMs) ? holdForMs : 0);

  async function launch(transport: Transport, { env, services, replay, onOutput }: PodSpec): Promise<Pod> {
    for (const service of services)
      env[service.env ?? service.name] = await transport.expose(service.receive);
    if (replay) {
      writeFileSync(join(replay.folder, PLAN_FILE), JSON.stringify(replay.plan));
      writeFileSync(join(replay.folder, EVENTS_FILE), '');
      env[REPLAY_VARIABLE] = replay.folder;
    }
    const own = Object.entries(agent.env).map(([name, value]) => [name, expand(value, env)]);
    const variables = { ...Object.fromEntries(own), ...env };
    const command = agent.command.map((word) => expand(word, variables));
    return startProcessPod(command, { cwd: agent.cwd, env: variables, timeoutMs, onOutput });
  }

  return {
    host(run) {
      const transport = loopback(holdForMs);
      const runId = `run-${randomUUID().slice(0, 8)}`;
      const runtime = { runId, maxFreezeMs, after, launch: (spec: PodSpec) => launch(transport, spec) };
      return run(runtime).finally(() => transport.close());
    },
    async close() {},
  };
}
