import { memoized } from '../../../stubs/memoized.ts';
import { InputError } from '../../errors.ts';
import { replay } from '../../guard/replay/replay.ts';
import { allowlistedEnvironment } from '../../pods/environment.ts';
import { confine } from '../in-process/confinement.ts';
import { FunctionPod } from '../in-process/function-pod.ts';
import { Patches } from '../in-process/patches.ts';
import { seedRandomness } from '../in-process/seeded-randomness.ts';
import { virtualSocketTimeouts } from '../in-process/socket-timeouts.ts';
import { VirtualTime } from '../in-process/virtual-time.ts';
import { expand } from '../../template.ts';
import { UNIT_MS } from '../../time.ts';
import type { FunctionAgent, Scenario } from '../scenario.ts';
import { TRANSPORTS } from '../transports/index.ts';
import { type OpenTransport, type Receiver, unreachableOrigin } from '../transports/transport.ts';
import type { PodSpec, Stage } from './stage.ts';

const FREEZE_MS = 20 * 60_000;

/**
 * How much later each variation of the clean run starts. The first moves every part of a date but the weekday, and the
 * others are for an agent that does other work on such a day.
 */
const LATER_MS = [0, 406 * UNIT_MS.d + 3_661_001, 61_001, 3_661_001, UNIT_MS.d + 1001];

const originOf = memoized((url) => new URL(url).origin);
const inventedOrigin = memoized((service) => originOf(unreachableOrigin(service.replaceAll(/\W/g, '-'))));

/** The stage takes over this process's clock and `fetch`, so searches in one process take turns. */
let lastTurn: Promise<void> = Promise.resolve();

/** This process, on virtual time, one run after another. */
export async function functionStage(scenario: Scenario, agent: FunctionAgent): Promise<Stage> {
  const patches = new Patches();
  const earlier = lastTurn;
  lastTurn = new Promise((release) => patches.onUndo(release));
  await earlier;
  try {
    return setUp(scenario, agent, await TRANSPORTS[agent.transport](), patches);
  } catch (error) {
    patches.undo();
    throw error;
  }
}

function setUp(
  { holdForMs, timeoutMs }: Scenario,
  agent: FunctionAgent,
  open: OpenTransport,
  patches: Patches,
): Stage {
  const transport = open(holdForMs, (origin) => {
    const advice = `Give a service \`origin: '${origin}'\`, or point the client at a service's \`env\`.`;
    time.running?.spec.onMistake(new InputError(`The agent called ${origin}, which has no stub. ${advice}`));
  });
  patches.onUndo(() => transport.close());
  const time = new VirtualTime<FunctionPod>(patches, transport.usesRealTimers ?? false);
  const reseed = seedRandomness(patches);
  confine(patches, () => time.running);
  virtualSocketTimeouts(patches, () => time.running !== undefined);
  patches.publish();

  // A service keeps its origin for all pods and runs, so a client that is made once goes on working.
  const origins = new Map<string, string>();
  let latencyMs = 0;
  const receiverOf =
    (service: string): Receiver =>
    (request) => {
      const pod = time.running;
      const receive = pod?.spec.services.find(({ name }) => name === service)?.receive;
      if (!pod || !receive) return { kind: 'close' };
      const outcome = pod.send(receive, request);
      if (latencyMs === 0) return outcome;
      return { kind: 'later', outcome: new Promise((arrive) => setTimeout(arrive, latencyMs, outcome)) };
    };

  const variables = Object.entries({ ...allowlistedEnvironment(), ...agent.env });
  async function launch(spec: PodSpec): Promise<FunctionPod> {
    for (const { name, env, origin: wanted } of spec.services) {
      const address = wanted === undefined ? inventedOrigin(name) : originOf(wanted);
      if (!origins.has(name)) origins.set(name, await transport.expose(receiverOf(name), address));
      if (env) spec.env[env] = address;
    }
    for (const [name, value] of variables)
      spec.env[name] ??= value.includes('$(') ? expand(value, spec.env) : value;
    const run = (): unknown => agent.run(spec.env);
    const plan = spec.replay?.plan;
    return new FunctionPod(time, spec, plan ? () => replay(plan, run).then(() => {}) : run);
  }

  return {
    isolation: 'sockets',
    host(run, _pace, variation = 0) {
      const pods: FunctionPod[] = [];
      const work = (): ReturnType<typeof run> => {
        reseed(variation);
        latencyMs = 7 * variation;
        time.skip(LATER_MS[variation] ?? 0);
        return run({
          runId: `run-${variation + 1}`,
          now: () => Date.now(),
          maxFreezeMs: FREEZE_MS,
          after: (ms, act) => time.after(ms, act),
          launch: (spec) => launch(spec).then((pod) => (pods.push(pod), pod)),
        });
      };
      const stopAll = (): void => pods.forEach((pod) => pod.end({ kind: 'timed-out' }));
      return time.drive(work, timeoutMs, stopAll).finally(() => (time.running = undefined));
    },
    close: async () => patches.undo(),
  };
}
