import { GATEWAY_PORT } from '../config/upstreams.ts';
import { addressesOf, besideGateway, type SidecarSettings, stubbedUpstreams } from '../gateway/sidecar.ts';
import { declared } from '../names.ts';
import { LOOPBACK } from '../pods/sandbox/sandbox.ts';
import type { DrillAgent } from './agent-file.ts';
import type { ConnectorStandIns } from './stand-ins.ts';

/** A pod's command. An agent that declares upstreams runs beside its gateway, which holds the stand-in's key. */
export function podCommand(agent: DrillAgent, standIns: ConnectorStandIns, command: string[]): string[] {
  const { name, project, services, uses } = agent;
  const upstreams = upstreamsOf(agent);
  if (Object.keys(upstreams).length === 0) return command;
  const usedAs = (kind: string): string[] => uses.filter((use) => use.kind === kind).map((use) => use.name);
  for (const [service, upstream] of Object.entries(upstreams)) {
    const secret = usedAs('secret')[usedAs('issuer').indexOf(declared(services, service)?.issuer ?? '')];
    const held = declared(project.config.agents, name)?.upstreams[service]?.headers ?? {};
    if (secret && Object.keys(held).length > 0)
      upstream.headers = { authorization: { file: standIns.pathOf(secret), scheme: 'Bearer' } };
  }
  return besideGateway({ agent: name, upstreams, hasUsualPort: hasJobCommand(agent) }, command);
}

/** What points a job's own command at its pod's gateway. It is no child of that, so it would call the stubs. */
export function gatewayAddresses(agent: DrillAgent): Record<string, string> {
  return hasJobCommand(agent) ? addressesOf(upstreamsOf(agent), `http://${LOOPBACK}:${GATEWAY_PORT}`) : {};
}

function hasJobCommand({ job }: DrillAgent): boolean {
  return job !== undefined && 'command' in job;
}

function upstreamsOf({ name, project, services, model }: DrillAgent): SidecarSettings['upstreams'] {
  const real = declared(project.config.agents, name)?.upstreams ?? {};
  const models = Object.keys(real).filter((one) => model && real[one]?.protocol === 'model');
  return stubbedUpstreams(real, { ...Object.fromEntries(models.map((one) => [one, model])), ...services });
}
