import { isIP } from 'node:net';
import { type Problem, problem } from '../../config/problems.ts';
import { LOOPBACK } from '../../pods/sandbox/sandbox.ts';

const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443, 'smtp:': 25, 'smtps:': 465 };

/** Where in a pod's network a built-in address is. */
export interface Endpoint {
  scheme: string;
  host: string;
  port: number;
}

export function endpointOf(origin: string | URL): Endpoint {
  const { protocol, hostname, port } = new URL(origin);
  return {
    scheme: protocol.slice(0, -1),
    host: hostname === LOOPBACK ? 'localhost' : hostname.toLowerCase(),
    port: Number(port || DEFAULT_PORTS[protocol]),
  };
}

export interface Addressed {
  env?: string | undefined;
  origin?: string | undefined;
  forward?: { port: number } | undefined;
}

/** Finds the addresses that a pod's network could not give to the services that ask for them. */
export function checkAddresses(
  services: Record<string, Addressed>,
  { isSealed, ownPort }: { isSealed: boolean; ownPort?: number | undefined },
): Problem[] {
  const taken: (Endpoint & { by: string })[] = ownPort
    ? [{ by: 'the agent', scheme: '', host: '', port: ownPort }]
    : [];
  return Object.entries(services).flatMap(([name, { env, origin, forward }]) => {
    const endpoint = forward ? { scheme: '', host: '', port: forward.port } : origin && endpointOf(origin);
    if (!endpoint) return [];
    const at = (complaint: string): Problem[] => [
      problem(['services', name, forward ? 'forward' : 'origin'], complaint),
    ];
    if (!forward && !isSealed) {
      return env
        ? []
        : at(
            'needs a seal, or the agent would call the real service. Remove `isolation: none`, or use `env`',
          );
    }
    if (isIP(endpoint.host.replaceAll(/[[\]]/g, '')))
      return at(`must have a name, or ${LOOPBACK}, as its host`);
    const rival = taken.find((other) => other.port === endpoint.port && !canShare(endpoint, other));
    taken.push({ ...endpoint, by: name });
    return rival
      ? at(`is on port ${endpoint.port}, as ${rival.by} is, and their calls could not be told apart`)
      : [];
  });
}

/** Only HTTP says which host a call is for. */
function canShare(one: Endpoint, other: Endpoint): boolean {
  return one.scheme.startsWith('http') && one.scheme === other.scheme && one.host !== other.host;
}
