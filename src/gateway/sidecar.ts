// How a replay, a search or a drill runs an agent's command beside a gateway, as its pod would.
import { fileURLToPath } from 'node:url';
import type { UpstreamConfig } from '../config/upstreams.ts';
import { scalarText, valueAt } from '../data.ts';
import { declared } from '../names.ts';

const MAIN = fileURLToPath(new URL('sidecar-main.js', import.meta.url));

export interface SidecarUpstream extends UpstreamConfig {
  /** The variable in which the pod is given its stub's address. The agent gets the gateway's there. */
  stubEnv?: string | undefined;
}

export interface SidecarSettings {
  agent: string;
  upstreams: Record<string, SidecarUpstream>;
  workId?: string | undefined;
  /** Programs that it does not start have to find it. */
  hasUsualPort?: boolean;
  /** A `firebreak.yaml` whose policy is used without its keys, in place of the pod's own project. */
  policyFile?: string | undefined;
}

export function besideGateway(settings: SidecarSettings, command: readonly string[]): string[] {
  // Encoded, so that nothing on the way takes a part of it for a variable to fill in.
  return [process.execPath, MAIN, Buffer.from(JSON.stringify(settings)).toString('base64'), ...command];
}

/** The upstreams that have a stub of their name. The others, and every real key, are left out. */
export function stubbedUpstreams(
  upstreams: Record<string, UpstreamConfig>,
  stubs: Record<string, unknown>,
): Record<string, SidecarUpstream> {
  return Object.fromEntries(
    Object.entries(upstreams).flatMap(([name, upstream]) => {
      const stub = declared(stubs, name);
      const stubEnv = scalarText(valueAt(stub, 'env'));
      // With an `origin`, the stub answers under the service's real name.
      return stubEnv || valueAt(stub, 'origin') ? [[name, { ...upstream, headers: {}, stubEnv }]] : [];
    }),
  );
}

/** The variables from which an agent reads its upstreams' addresses, for a gateway at this one. */
export function addressesOf(upstreams: Record<string, SidecarUpstream>, url: string): Record<string, string> {
  return Object.fromEntries(
    Object.entries(upstreams).flatMap(([name, { env, stubEnv }]) =>
      [env, stubEnv].flatMap((variable) => (variable ? [[variable, `${url}/${name}`]] : [])),
    ),
  );
}
