import { randomUUID } from 'node:crypto';
import type { AgentConfig } from '../config/agents.ts';
import { CONNECTOR_KINDS, type ConnectorConfig } from '../config/connectors.ts';
import type { Project } from '../config/project.ts';
import { InputError, safeMessage } from '../errors.ts';
import { count } from '../wording.ts';
import { connect } from './index.ts';
import type { Checkable } from '../plugin/kinds.ts';

/** What reads alone showed of one connector. */
export interface AccessCheck {
  name: string;
  type: ConnectorConfig['type'];
  state: 'ok' | 'refused' | 'unreachable' | 'untested';
  detail: string;
  warnings: string[];
}

/** Does one job's reads, and says what it saw. */
type Trial = [connector: Checkable, read: () => Promise<string>];

/** Tries each connector at the jobs that the agents give it, and changes nothing. */
export function checkAccess(project: Project): Promise<AccessCheck[]> {
  return Promise.all(
    Object.entries(project.config.connectors).map(async ([name, { type }]): Promise<AccessCheck> => {
      const trials = trialsOf(project, name, type);
      const access = { name, type, warnings: [] };
      if (trials.length === 0) return { ...access, state: 'untested', detail: whyUntested(type) };
      try {
        const details = new Set<string>();
        const warnings: string[] = [];
        for (const [connector, read] of trials) {
          details.add(await read());
          warnings.push(...((await connector.checkAccess?.()) ?? []));
        }
        return { ...access, state: 'ok', detail: [...details].join(' '), warnings };
      } catch (error) {
        return {
          ...access,
          state: error instanceof InputError ? 'refused' : 'unreachable',
          detail: safeMessage(error),
        };
      }
    }),
  );
}

function trialsOf(project: Project, name: string, type: ConnectorConfig['type']): Trial[] {
  const agents: AgentConfig[] = Object.values(project.config.agents);
  if (does('switch', type)) {
    const halter = connect(project, 'switch', name);
    return [[halter, async () => (await halter.read()).detail]];
  }
  if (does('secret', type)) {
    const secret = connect(project, 'secret', name);
    return [[secret, () => secret.read().then(() => 'It holds a credential.')]];
  }
  const uses = [
    ...agents
      .flatMap(({ credentials }) => credentials)
      .filter(({ issuer }) => issuer === name)
      .map(({ secret }) => issuerTrial(project, name, secret)),
    ...agents.flatMap(({ prompt }) => (prompt?.connector === name ? [promptTrial(project, prompt)] : [])),
  ];
  // Langfuse may be declared for its prompts alone, with its traces out of reach on purpose.
  const isStore = agents.some(({ stores, outreach }) => stores.includes(name) || outreach === name);
  return does('data', type) && (isStore || uses.length === 0) ? [...uses, storeTrial(project, name)] : uses;
}

function issuerTrial(project: Project, name: string, secret: string): Trial {
  const issuer = connect(project, 'issuer', name);
  return [
    issuer,
    async () => {
      const { works } = await issuer.probe(await connect(project, 'secret', secret).read());
      if (works) return `It accepts the credential in ${secret}.`;
      throw new InputError(
        `${name} refuses the credential in ${secret}, so a refusal after a rotation would prove nothing.`,
      );
    },
  ];
}

function promptTrial(project: Project, prompt: NonNullable<AgentConfig['prompt']>): Trial {
  const prompts = connect(project, 'prompts', prompt.connector);
  return [
    prompts,
    async () => {
      const versions = count((await prompts.versions(prompt)).length, 'version');
      return `${prompt.name} has ${versions}, and ${await prompts.live(prompt)} is live.`;
    },
  ];
}

function storeTrial(project: Project, name: string): Trial {
  const store = connect(project, 'data', name);
  const nobody = randomUUID().replaceAll('-', '');
  const selector = { since: Date.now() - 1000, until: Date.now() };
  const values = store.selectsBy.some((part) => part !== 'window') && {
    subject: nobody,
    recipient: nobody,
    traces: [nobody],
  };
  return [
    store,
    () =>
      store
        .count({ ...selector, ...values })
        .then(() => `It finds records by ${store.selectsBy.join(', ')}.`),
  ];
}

function whyUntested(type: ConnectorConfig['type']): string {
  if (does('notifier', type)) return 'It has no read, and a test would notify somebody.';
  return type === 'backups' ? 'It only awaits expiry, so there is nothing to reach.' : 'No agent uses it.';
}

function does(kind: keyof typeof CONNECTOR_KINDS, type: string): boolean {
  const types: readonly string[] = CONNECTOR_KINDS[kind];
  return types.includes(type);
}
