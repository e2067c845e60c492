import { besideGateway, stubbedUpstreams } from '../gateway/sidecar.ts';
import { declared } from '../names.ts';
import type { DrillAgent } from './agent-file.ts';
import type { ConnectorStandIns } from './stand-ins.ts';

/** A pod's command. An agent that declares upstreams runs beside its gateway, which holds the stand-in's key. */
export function podCommand(agent: DrillAgent, standIns: ConnectorStandIns, command: string[]): string[] {
  const { name, project, services, model, uses } = agent;
  const real = declared(project.config.agents, name)?.upstreams ?? {};
  const models = Object.keys(real).filter((one) => model && real[one]?.protocol === 'model');
  const upstreams = stubbedUpstreams(real, {
    ...Object.fromEntries(models.map((one) => [one, model])),
    ...services,
  });
  if (Object.keys(upstreams).length === 0) return command;
  const usedAs = (kind: string): string[] => uses.filter((use) => use.kind === kind).map((use) => use.name);
  for (const [service, upstream] of Object.entries(upstreams)) {
    const secret = usedAs('secret')[usedAs('issuer').indexOf(declared(services, service)?.issuer ?? '')];
    if (secret && Object.keys(real[service]?.headers ?? {}).length > 0)
      upstream.headers = { authorization: { file: standIns.pathOf(secret), scheme: 'Bearer' } };
  }
  return besideGateway({ agent: name, upstreams }, command);
}
