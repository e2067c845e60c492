// A scenario's `gateway`: the agent's own, between its pod and the stubs.
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { Path, Text } from '../config/fields.ts';
import { notOneOf, type Problem, problem } from '../config/problems.ts';
import { loadProject } from '../config/project.ts';
import { CONFIG_FILE } from '../config/project-folder.ts';
import { besideGateway, type SidecarSettings, stubbedUpstreams } from '../gateway/sidecar.ts';
import { declared, Name } from '../names.ts';

export const GatewayKey = z.strictObject({
  agent: Name,
  /** The folder of its `firebreak.yaml`. Default: the nearest above the scenario. */
  project: Path.default('.'),
  /** As `gateway --work-id`. Without it, a write has a key only if the agent names its job. */
  workId: Text.optional(),
});

interface WithGateway {
  agent: { command: string[] };
  gateway?: z.infer<typeof GatewayKey> | undefined;
  services: Record<string, object>;
}

/** @param cwd The scenario's folder. */
export function commandOf(file: WithGateway, cwd: string): string[] {
  const { command } = file.agent;
  return file.gateway ? besideGateway(settingsOf(file.gateway, file, cwd), command) : command;
}

/** A gateway that stood in front of no stub would look as if it had been tested. */
export function checkGateway(file: WithGateway, cwd: string): Problem[] {
  const { gateway, services } = file;
  if (!gateway) return [];
  const { agents } = loadProject(resolve(cwd, gateway.project)).config;
  if (!declared(agents, gateway.agent))
    return [problem(['gateway', 'agent'], notOneOf('agent', gateway.agent, Object.keys(agents)))];
  if (Object.keys(settingsOf(gateway, file, cwd).upstreams).length > 0) return [];
  const names = Object.keys(services).join(', ');
  return [
    problem(
      ['gateway'],
      `stands in front of no service. Give an upstream of ${gateway.agent} the name of one: ${names}`,
    ),
  ];
}

function settingsOf(
  { agent, project, workId }: z.infer<typeof GatewayKey>,
  { services }: WithGateway,
  cwd: string,
): SidecarSettings {
  const { root, config } = loadProject(resolve(cwd, project));
  const upstreams = stubbedUpstreams(declared(config.agents, agent)?.upstreams ?? {}, services);
  return { agent, upstreams, workId, policyFile: join(root, CONFIG_FILE) };
}
