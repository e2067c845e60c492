import type { Exit } from '../../pods/child.ts';
import type { Launch, PodProcess, Sandbox } from '../../pods/sandbox/sandbox.ts';
import type { Sandboxes } from '../../pods/sandbox/sandboxes.ts';
import { type NetworkSpec, PodNetwork } from './pod-network.ts';
import type { Clock } from './traffic.ts';

const REAL_CLOCK: Clock = {
  now: () => Date.now(),
  after(ms, act) {
    const timer = setTimeout(act, ms);
    return () => clearTimeout(timer);
  },
  during: (work) => work,
};

/** A command that is running, with all that it can reach. */
export interface SealedCommand {
  process: PodProcess;
  sandbox: Sandbox;
  network: PodNetwork;
  /** All its variables. */
  env: Record<string, string>;
  /** Settles once it has ended, and its sandbox has been given back. */
  ended: Promise<Exit>;
}

/**
 * Starts a command outside a search, on real time: for a replay, a drill or a draft.
 * @param launchIn Gives the command, once its stubs have their addresses.
 */
export async function startSealed(
  sandboxes: Sandboxes,
  spec: Omit<NetworkSpec, 'clock'>,
  launchIn: (network: PodNetwork) => Launch,
): Promise<SealedCommand> {
  const sandbox = await sandboxes.take();
  const network = await PodNetwork.open(sandbox, { ...spec, clock: REAL_CLOCK });
  const launch = launchIn(network);
  const env = { ...launch.env, ...sandboxes.env, ...network.env };
  const process = sandbox.start({ ...launch, env });
  return { process, sandbox, network, env, ended: process.ended.finally(() => sandboxes.giveBack(sandbox)) };
}
