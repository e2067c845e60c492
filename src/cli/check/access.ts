import { randomUUID } from 'node:crypto';
import type { AgentConfig } from '../../config/agents.ts';
import type { Project } from '../../config/project.ts';
import { InputError, safeMessage } from '../../errors.ts';
import type { Plugins } from '../../plugin/registry.ts';
import { count } from '../../wording.ts';
import type { Checkable } from '../../plugin/kinds.ts';

/** What reads alone showed of one connector. */
export interface AccessCheck {
  name: string;
  type: string;
  state: 'ok' | 'refused' | 'unreachable' | 'untested';
  detail: string;
  warnings: string[];
}

/** Does one job's reads, and says what it saw. */
type Trial = [connector: Checkable, read: () => Promise<string>];

/** Tries each connector at the jobs that the agents give it, and changes nothing. */
export function checkAccess(project: Project, plugins: Plugins): Promise<AccessCheck[]> {
  return Promise.all(
    Object.entries(project.config.connectors).map(async ([name, { type }]): Promise<AccessCheck> => {
      const access = { name, type, warnings: [] };
      try {
        const trials = trialsOf(project, plugins, name);
        if (trials.length === 0) return { ...access, state: 'untested', detail: whyUntested(plugins, name) };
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

function trialsOf(project: Project, plugins: Plugins, name: string): Trial[] {
  const agents: AgentConfig[] = Object.values(project.config.agents);
  if (plugins.does('switch', name)) {
    const halter = plugins.connect('switch', name);
    return [[halter, async () => (await halter.read()).detail]];
  }
  if (plugins.does('secret', name)) {
    const secret = plugins.connect('secret', name);
    return [[secret, () => secret.read().then(() => 'It holds a credential.')]];
  }
  const uses = [
    ...agents
      .flatMap(({ credentials }) => credentials)
      .filter(({ issuer }) => issuer === name)
      .map(({ secret }) => issuerTrial(plugins, name, secret)),
    ...agents.flatMap(({ prompt }) => (prompt?.connector === name ? [promptTrial(plugins, prompt)] : [])),
  ];
  // Langfuse may be declared for its prompts alone, with its traces out of reach on purpose.
  const isStore = agents.some(({ stores, outreach }) => stores.includes(name) || outreach === name);
  return plugins.does('data', name) && (isStore || uses.length === 0)
    ? [...uses, storeTrial(plugins, name)]
    : uses;
}

function issuerTrial(plugins: Plugins, name: string, secret: string): Trial {
  const issuer = plugins.connect('issuer', name);
  return [
    issuer,
    async () => {
      const { works } = await issuer.probe(await plugins.connect('secret', secret).read());
      if (works) return `It accepts the credential in ${secret}.`;
      throw new InputError(
        `${name} refuses the credential in ${secret}, so a refusal after a rotation would prove nothing.`,
      );
    },
  ];
}

function promptTrial(plugins: Plugins, prompt: NonNullable<AgentConfig['prompt']>): Trial {
  const prompts = plugins.connect('prompts', prompt.connector);
  return [
    prompts,
    async () => {
      const versions = count((await prompts.versions(prompt)).length, 'version');
      return `${prompt.name} has ${versions}, and ${await prompts.live(prompt)} is live.`;
    },
  ];
}

function storeTrial(plugins: Plugins, name: string): Trial {
  const store = plugins.connect('data', name);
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

function whyUntested(plugins: Plugins, name: string): string {
  if (plugins.does('notifier', name)) return 'It has no read, and a test would notify somebody.';
  return plugins.does('expiring', name)
    ? 'It only awaits expiry, so there is nothing to reach.'
    : 'No agent uses it.';
}
