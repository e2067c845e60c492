import type { ConfigOf } from '../config/connectors.ts';
import type { Project } from '../config/project.ts';
import type { Declaration } from '../plugin/kinds.ts';
import { Cluster } from '../connectors/kubernetes/cluster.ts';
import { runningPods } from '../connectors/kubernetes/switches.ts';
import { declared } from '../names.ts';
import { agentSettings } from './agents.ts';

/** A replica is named for its host, cut to this length, and a random suffix. */
const MAX_HOST_LENGTH = 50;
const REPLICA_SUFFIX = /-[0-9a-f]{6}$/;
/** What a Deployment adds to its name for a pod: the template's hash, which has no vowels, and five more characters. */
const POD_SUFFIX = /^-[^-aeiou]{1,10}-[a-z0-9]{5}$/;
const CUT_POD_SUFFIX = /^-[^-aeiou]{1,10}(-[a-z0-9]{0,5})?$/;

type KubernetesSwitch = ConfigOf<'kubernetes-flag' | 'kubernetes-scale'>;

/** Those of some replicas that ran in a pod of a Deployment that the agent's switches name, where it no longer runs. */
export async function withoutPod(
  project: Project,
  agent: string,
  replicas: readonly string[],
): Promise<string[]> {
  const switches = agentSettings({ project }, agent).switches.flatMap((name) => {
    const config = declared(project.config.connectors, name);
    if (config?.type !== 'kubernetes-flag' && config?.type !== 'kubernetes-scale') return [];
    const own = replicas.filter((replica) => isPodOf(config.deployment, hostOf(replica)));
    return own.length > 0 ? [{ name, config, own }] : [];
  });
  // Deployments in two clusters may share a name, so one that lists the pod outweighs one that does not.
  const perhapsRunning = await Promise.all(
    switches.map(async ({ name, config, own }) => {
      const hosts = await runningHosts(config, { name, root: project.root });
      return own.filter((replica) => hosts?.has(hostOf(replica)) ?? true);
    }),
  );
  const kept = new Set(perhapsRunning.flat());
  return switches.flatMap(({ own }) => own).filter((replica) => !kept.has(replica));
}

/** Nothing, if the cluster will not say. Its replicas then stay silent, which the proof reports. */
async function runningHosts(
  config: KubernetesSwitch,
  declaration: Declaration,
): Promise<Set<string> | undefined> {
  const cluster = new Cluster(config, declaration);
  try {
    const pods = await runningPods(cluster, await cluster.get('Deployment', config.deployment));
    return new Set(pods.map(({ metadata }) => asHost(metadata?.name ?? '')));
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
