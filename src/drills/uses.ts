import { AgentConfig } from '../config/agents.ts';
import type { Config } from '../config/config.ts';
import { declared } from '../names.ts';

/** One job that a connector does for an agent. Each gets a stand-in of its own. */
export interface ConnectorUse {
  /** The connector's name, with a number after it from its second use on: `vault`, `vault-2`. */
  name: string;
  connector: string;
  /** The connector's own `type`. */
  type: string;
  kind: 'issuer' | 'secret' | 'prompts' | 'records' | 'folder' | 'backups' | 'outreach';
}

/** In the order of the agent's settings, so an issuer is followed by the secret that holds its key. */
export function usesOf({ agents, connectors }: Config, agent: string): ConnectorUse[] {
  const { credentials, prompt, stores, outreach } = declared(agents, agent) ?? AgentConfig.parse({});
  const uses: ConnectorUse[] = [];
  const typeOf = (connector: string): string => declared(connectors, connector)?.type ?? '';
  const add = (kind: ConnectorUse['kind'], connector: string): void => {
    const earlier = uses.filter((use) => use.connector === connector).length;
    uses.push({
      name: earlier > 0 ? `${connector}-${earlier + 1}` : connector,
      connector,
      type: typeOf(connector),
      kind,
    });
  };
  for (const { issuer, secret } of credentials) {
    add('issuer', issuer);
    add('secret', secret);
  }
  if (prompt) add('prompts', prompt.connector);
  for (const store of stores) {
    const type = typeOf(store);
    add(type === 'folder' || type === 'backups' ? type : 'records', store);
  }
  if (outreach) add('outreach', outreach);
  return uses;
}
