import type { Switch } from '../plugin/kinds.ts';
import type { HaltReadServices } from './services.ts';
import { switchesOf } from './switches.ts';

/** A replica is named for its host, cut to this length, and a random suffix. */
const MAX_HOST_LENGTH = 50;
const REPLICA_SUFFIX = /-[0-9a-f]{6}$/;
/** What a Deployment adds to its name for a pod: the template's hash, which has no vowels, and five more characters. */
const POD_SUFFIX = /^-[^-aeiou]{1,10}-[a-z0-9]{5}$/;
const CUT_POD_SUFFIX = /^-[^-aeiou]{1,10}(-[a-z0-9]{0,5})?$/;

/** Those of some replicas that ran in a pod of a Deployment that the agent's switches name, where it no longer runs. */
export async function withoutPod(
  services: HaltReadServices,
  agent: string,
  replicas: readonly string[],
): Promise<string[]> {
  const switches = switchesOf(services, agent).flatMap(({ deployment }) => {
    const own = replicas.filter((replica) => deployment && isPodOf(deployment.name, hostOf(replica)));
    return deployment && own.length > 0 ? [{ deployment, own }] : [];
  });
  // Deployments in two clusters may share a name, so one that lists the pod outweighs one that does not.
  const perhapsRunning = await Promise.all(
    switches.map(async ({ deployment, own }) => {
      const hosts = await runningHosts(deployment);
      return own.filter((replica) => hosts?.has(hostOf(replica)) ?? true);
    }),
  );
  const kept = new Set(perhapsRunning.flat());
  return switches.flatMap(({ own }) => own).filter((replica) => !kept.has(replica));
}

/** Nothing, if the cluster will not say. Its replicas then stay silent, which the proof reports. */
async function runningHosts(deployment: NonNullable<Switch['deployment']>): Promise<Set<string> | undefined> {
  try {
    return new Set((await deployment.runningPods()).map(asHost));
  } catch {
    return undefined;
  }
}

/** A replica that runs anywhere else is absent from the Deployment too, and that shows nothing. */
function isPodOf(deployment: string, host: string): boolean {
  const stem = asHost(deployment);
  const suffix = host.length === MAX_HOST_LENGTH ? CUT_POD_SUFFIX : POD_SUFFIX;
  return host.startsWith(stem) && suffix.test(host.slice(stem.length));
}

function hostOf(replica: string): string {
  return replica.replace(REPLICA_SUFFIX, '');
}

function asHost(name: string): string {
  return name.replaceAll('.', '').slice(0, MAX_HOST_LENGTH);
}
