import { z } from 'zod';
import { declared, Name } from '../names.ts';
import { AgentConfig } from './agents.ts';
import { CONNECTOR_KINDS, ConnectorConfig, type ConnectorKind } from './connectors.ts';
import { DatasetsConfig } from './datasets.ts';
import { Url } from './fields.ts';
import { Access, OWN_BACKUPS, OWN_STORE, Retention } from './governance.ts';
import { PolicyConfig } from './policy-config.ts';
import { notOneOf, type Problem, problem } from './problems.ts';
import { Secret } from './secrets.ts';
import { DEFAULT_TEAMS, Team } from './teams.ts';

/** `firebreak.yaml`. Its `agents`, `tools`, `models` and `stages` are the policy. */
export const Config = z.strictObject({
  ...PolicyConfig.shape,
  teams: z.record(Name, Team).default(DEFAULT_TEAMS),
  agents: z.record(Name, AgentConfig).default({}),
  connectors: z.record(Name, ConnectorConfig).default({}),
  datasets: DatasetsConfig.prefault({}),
  access: Access.prefault({}),
  retention: Retention.prefault({}),
  /** A PostgreSQL address. Without one, the store is a SQLite file in the state folder. */
  database: Secret.optional(),
  /** The secrets with which these senders sign their webhooks. */
  hooks: z.strictObject({ grafana: Secret.optional(), pagerduty: Secret.optional() }).default({}),
  /** Where people reach the server, for links in notices. */
  publicUrl: Url.optional(),
  /** Marks all that happens in this project as a drill. `firebreak drill` sets it in the one that it makes. */
  drill: z.boolean().default(false),
  temporal: z.strictObject({ binary: z.string().min(1).optional() }).default({}),
});
export type Config = z.infer<typeof Config>;

/** Finds names that point at nothing. */
export function checkConfig({ teams, agents, connectors, database, pseudonymKeys }: Config): Problem[] {
  const connector = (kind: ConnectorKind, name: string, path: PropertyKey[]): Problem[] => {
    const type = declared(connectors, name)?.type;
    if (!type) return [problem(path, notOneOf('connector', name, Object.keys(connectors)))];
    const fitting: readonly string[] = CONNECTOR_KINDS[kind];
    return fitting.includes(type) ? [] : [problem(path, `needs a connector of type ${fitting.join(' or ')}`)];
  };
  return [
    ...(database && !pseudonymKeys
      ? [problem(['database'], 'needs `pseudonymKeys` too, since every server must make the same pseudonyms')]
      : []),
    ...[OWN_STORE, OWN_BACKUPS]
      .filter((name) => declared(connectors, name))
      .map((name) => problem(['connectors', name], "is the name of Firebreak's own data. Choose another")),
    ...Object.entries(teams).flatMap(([name, { escalateTo }]) =>
      escalateTo === undefined || declared(teams, escalateTo)
        ? []
        : [problem(['teams', name, 'escalateTo'], notOneOf('team', escalateTo, Object.keys(teams)))],
    ),
    ...Object.entries(teams).flatMap(([name, { notify }]) =>
      notify.flatMap((notifier, index) => connector('notifier', notifier, ['teams', name, 'notify', index])),
    ),
    ...Object.entries(agents).flatMap(([name, { switches, credentials, prompt, stores, outreach }]) => [
      ...(outreach ? connector('data', outreach, ['agents', name, 'outreach']) : []),
      ...switches.flatMap((one, index) => connector('switch', one, ['agents', name, 'switches', index])),
      ...credentials.flatMap(({ issuer, secret }, index) => [
        ...connector('issuer', issuer, ['agents', name, 'credentials', index, 'issuer']),
        ...connector('secret', secret, ['agents', name, 'credentials', index, 'secret']),
      ]),
      ...(prompt ? connector('prompts', prompt.connector, ['agents', name, 'prompt', 'connector']) : []),
      ...stores.flatMap((store, index) => connector('store', store, ['agents', name, 'stores', index])),
    ]),
  ];
}
