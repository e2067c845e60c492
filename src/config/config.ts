import { z } from 'zod';
import { declared, Name } from '../names.ts';
import { AgentConfig } from './agents.ts';
import { DatasetsConfig } from './datasets.ts';
import { Url } from './fields.ts';
import { Access, OWN_BACKUPS, OWN_STORE, Retention } from './governance.ts';
import { PolicyConfig } from './policy-config.ts';
import { notOneOf, type Problem, problem } from './problems.ts';
import { Secret } from './secrets.ts';
import { SignIn } from './sign-in.ts';
import { DEFAULT_TEAMS, Team } from './teams.ts';
import { checkTool, ToolConfig } from './tools.ts';
import { checkUpstreams } from './upstreams.ts';

/** `firebreak.yaml`. Its `agents`, `tools`, `models` and `stages` are the policy. */
export const Config = z.strictObject({
  ...PolicyConfig.shape,
  teams: z.record(Name, Team).default(DEFAULT_TEAMS),
  agents: z.record(Name, AgentConfig).default({}),
  tools: z.record(PolicyConfig.shape.tools.unwrap().keyType, ToolConfig).default({}),
  /** Files or packages that add actions and types of connector. */
  plugins: z.array(z.string().min(1)).default([]),
  /** The other keys of each are checked by the schema of its type. */
  connectors: z.record(Name, z.looseObject({ type: z.string().min(1) })).default({}),
  datasets: DatasetsConfig.prefault({}),
  access: Access.prefault({}),
  retention: Retention.prefault({}),
  /** A PostgreSQL address. Without one, the store is a SQLite file in the state folder. */
  database: Secret.optional(),
  /** The secrets with which these senders sign their webhooks. */
  hooks: z.strictObject({ grafana: Secret.optional(), pagerduty: Secret.optional() }).default({}),
  /** Where people reach the server, for links in notices. */
  publicUrl: Url.optional(),
  signIn: SignIn.optional(),
  /** Marks all that happens in this project as a drill. `firebreak drill` sets it in the one that it makes. */
  drill: z.boolean().default(false),
  temporal: z.strictObject({ binary: z.string().min(1).optional() }).default({}),
});
export type Config = z.infer<typeof Config>;

/** Finds names that point at nothing. */
export function checkConfig(config: Config): Problem[] {
  const { teams, connectors, database, pseudonymKeys } = config;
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
    ...Object.entries(config.tools).flatMap(([name, tool]) => checkTool(name, tool)),
    ...Object.entries(config.agents).flatMap(([name, { upstreams }]) =>
      checkUpstreams(upstreams, config.tools, ['agents', name, 'upstreams']),
    ),
    ...connectorUses(config)
      .filter(({ name }) => !declared(connectors, name))
      .map(({ name, path }) => problem(path, notOneOf('connector', name, Object.keys(connectors)))),
  ];
}

/** A place in the config that names a connector, and the kinds of connector that fit there. */
interface ConnectorUse {
  name: string;
  kinds: ('switch' | 'issuer' | 'secret' | 'prompts' | 'data' | 'expiring' | 'notifier')[];
  path: PropertyKey[];
}

export function connectorUses({ teams, agents }: Config): ConnectorUse[] {
  const use = (name: string, kinds: ConnectorUse['kinds'], ...path: PropertyKey[]): ConnectorUse => ({
    name,
    kinds,
    path,
  });
  return [
    ...Object.entries(teams).flatMap(([team, { notify }]) =>
      notify.map((name, index) => use(name, ['notifier'], 'teams', team, 'notify', index)),
    ),
    ...Object.entries(agents).flatMap(([agent, { switches, credentials, prompt, stores, outreach }]) => [
      ...(outreach ? [use(outreach, ['data'], 'agents', agent, 'outreach')] : []),
      ...switches.map((name, index) => use(name, ['switch'], 'agents', agent, 'switches', index)),
      ...credentials.flatMap(({ issuer, secret }, index) => [
        use(issuer, ['issuer'], 'agents', agent, 'credentials', index, 'issuer'),
        use(secret, ['secret'], 'agents', agent, 'credentials', index, 'secret'),
      ]),
      ...(prompt ? [use(prompt.connector, ['prompts'], 'agents', agent, 'prompt', 'connector')] : []),
      ...stores.map((name, index) => use(name, ['data', 'expiring'], 'agents', agent, 'stores', index)),
    ]),
  ];
}
