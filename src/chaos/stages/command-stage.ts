import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { EVENTS_FILE, PLAN_FILE, REPLAY_VARIABLE } from '../../guard/replay/session.ts';
import type { Sandbox } from '../../pods/sandbox/sandbox.ts';
import { Sandboxes } from '../../pods/sandbox/sandboxes.ts';
import { type RunClock, timekeeper } from '../../pods/time/index.ts';
import { expand } from '../../template.ts';
import type { CommandAgent } from '../command-agent.ts';
import { CommandPod } from '../jobs/command-pod.ts';
import { stallIn } from '../jobs/stalls.ts';
import { checkForwards } from '../network/forwards.ts';
import { PodNetwork } from '../network/pod-network.ts';
import type { Pod } from '../pod.ts';
import type { Scenario } from '../scenario.ts';
import type { PodSpec, Stage } from './stage.ts';

const FREEZE_MS = 3000;

/** Real processes and real kills. Each pod has a sandbox to itself, so several runs can go at once. */
export async function commandStage({ holdForMs, timeoutMs }: Scenario, agent: CommandAgent): Promise<Stage> {
  const { forwards = [], ready } = agent;
  await checkForwards(forwards);
  const sandboxes = await Sandboxes.open({ ...agent, settingIn: `in ${agent.file}` });
  const keeper = timekeeper(sandboxes.folder, whyRealTime(sandboxes, agent));
  const maxFreezeMs = FREEZE_MS + (Number.isFinite(holdForMs) ? holdForMs : 0);

  /** @param live The sandboxes of the run's other pods. */
  async function launch(clock: RunClock, live: Set<Sandbox>, spec: PodSpec): Promise<Pod> {
    const sandbox = await sandboxes.take();
    const rivals = sandbox.hasOwnNetwork ? [] : [...live];
    const [takenPort] = (await Promise.all(rivals.map((rival) => rival.openPorts()))).flat();
    live.add(sandbox);
    const unwatch = sandbox.pid === undefined ? undefined : clock.watch(sandbox.pid);
    const network = await PodNetwork.open(sandbox, {
      ...spec,
      forwards,
      ownPort: ready?.port,
      holdForMs,
      clock,
    });
    const env = environmentOf(spec, network.env);
    const pod = new CommandPod({
      ...(spec.command ? { command: spec.command, cwd: agent.cwd } : agent),
      sandbox,
      traffic: network.traffic,
      clock,
      env: { ...env, ...clock.env(env) },
      timeoutMs,
      onOutput: spec.onOutput,
      owesRetry: () => spec.owesRetry?.() ?? false,
    });
    const ended = pod.ended
      .finally(() => clock.during(sandboxes.giveBack(sandbox)).finally(unwatch))
      .then((ending) => {
        spec.onBlocked?.(network.sightings.blocked(ending.kind === 'killed'));
        live.delete(sandbox);
        // On one network, a second replica that makes no call has most likely lost a port to the first.
        const lostPort = takenPort !== undefined && network.traffic.calls === 0;
        return lostPort ? stallIn('port-taken', { ready: { port: takenPort }, until: '' }) : ending;
      });
    return {
      ended,
      kill: () => pod.kill(),
      freeze: () => pod.freeze(),
      thaw: () => pod.thaw(),
      exec: (argv) => pod.exec(argv),
    };
  }

  function environmentOf(
    { env, replay }: PodSpec,
    addresses: Record<string, string>,
  ): Record<string, string> {
    Object.assign(env, addresses);
    if (replay) {
      writeFileSync(join(replay.folder, PLAN_FILE), JSON.stringify(replay.plan));
      writeFileSync(join(replay.folder, EVENTS_FILE), '');
      env[REPLAY_VARIABLE] = replay.folder;
    }
    const given = { ...sandboxes.env, ...env };
    const own = Object.entries(agent.env).map(([name, value]) => [name, expand(value, given)]);
    return { ...Object.fromEntries(own), ...given };
  }

  return {
    isolation: sandboxes.seal ? 'network' : 'environment',
    timing: () => keeper.timing(),
    host(run, pace) {
      const live = new Set<Sandbox>();
      const clock = keeper.clock(pace);
      return run({
        runId: `run-${randomUUID().slice(0, 8)}`,
        maxFreezeMs,
        now: () => clock.now(),
        after: (ms, act) => clock.after(ms, act),
        launch: (spec) => clock.during(launch(clock, live, spec)),
      }).finally(() => clock.close());
    },
    close: () => sandboxes.close(),
  };
}

function whyRealTime({ seal }: Sandboxes, { forwards = [] }: CommandAgent): string | undefined {
  if (seal?.name !== 'bubblewrap') return 'The agent has no sandbox of its own.';
  return forwards.length > 0 ? 'A forwarded server keeps real time.' : undefined;
}
