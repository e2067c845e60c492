import type { ConfigOf } from '../config/connectors.ts';
import type { Declaration } from '../connectors/kinds.ts';
import { Cluster } from '../connectors/kubernetes/cluster.ts';
import { runningPods } from '../connectors/kubernetes/switches.ts';

/** A replica is named for its host, cut to this length, and a random suffix. */
const MAX_HOST_LENGTH = 50;
const REPLICA_SUFFIX = /-[0-9a-f]{6}$/;
/** What a Deployment adds to its name for a pod: the template's hash, which has no vowels, and five more characters. */
const POD_SUFFIX = /^-[^-aeiou]{1,10}-[a-z0-9]{5}$/;

/** Those of some replicas that ran in a pod of this switch's Deployment, where that pod no longer runs. */
export async function withoutPod(
  config: ConfigOf<'kubernetes-flag' | 'kubernetes-scale'>,
  declaration: Declaration,
  replicas: readonly string[],
): Promise<string[]> {
  const own = replicas.filter((replica) => isPodOf(config.deployment, replica.replace(REPLICA_SUFFIX, '')));
  if (own.length === 0) return [];
  const cluster = new Cluster(config, declaration);
  const pods = await runningPods(cluster, await cluster.get('Deployment', config.deployment));
  const hosts = new Set(pods.map(({ metadata }) => asHost(metadata?.name ?? '')));
  return own.filter((replica) => !hosts.has(replica.replace(REPLICA_SUFFIX, '')));
}

/** A replica that runs anywhere else is absent from the Deployment too, and that shows nothing. */
function isPodOf(deployment: string, host: string): boolean {
  const stem = asHost(deployment);
  if (!host.startsWith(stem)) return false;
  return host.length === MAX_HOST_LENGTH || POD_SUFFIX.test(host.slice(stem.length));
}

function asHost(name: string): string {
  return name.replaceAll('.', '').slice(0, MAX_HOST_LENGTH);
}
