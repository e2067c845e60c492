import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import { z } from 'zod';
import { shippedPlugins } from '../builtins/index.ts';
import { loadProject, type Project } from '../config/project.ts';
import { CONFIG_FILE } from '../config/project-folder.ts';
import { readYamlFile } from '../config/yaml-file.ts';
import type { Step } from '../incidents/runbook.ts';
import { mapText, scalarText, valueAt } from '../data.ts';
import { locatePlugin } from '../plugin/load.ts';
import type { Plugins } from '../plugin/registry.ts';
import type { Drill } from './drill-file.ts';
import { stubbedTools, type WorkerStubs } from './stub-tools.ts';
import type { ConnectorUse } from './uses.ts';

/** The parts of a `firebreak.yaml` that are copied as they were typed. No other key can reach the drill. */
const Typed = z.object({
  agents: z.record(z.string(), z.record(z.string(), z.unknown())).default({}),
  connectors: z.record(z.string(), z.unknown()).default({}),
  tools: z.unknown().optional(),
  models: z.unknown().optional(),
  stages: z.unknown().optional(),
});

const POLICY_KEYS = ['sensitivity', 'input', 'output', 'replicas', 'leaseFor'];
const TYPES_ON_DISK = new Set(['folder', 'secret-file', 'prompt-files']);

/** The member of a team whom the drill plays. The name is what marks its decisions on the timeline. */
export function playerOf(team: string): string {
  return `drill-as-${team}`.slice(0, 64);
}

/**
 * Writes the project in which a drill happens: the agent's own policy, with stand-ins for its connectors.
 * A real connector, command or address gets in only if the drill names it under `real`.
 */
export function writeDrillProject(
  drill: Drill,
  folder: string,
  standIns: Record<string, object>,
  stubs?: WorkerStubs,
): Project {
  const { agent, home, real, runbook } = drill;
  const typedIn = ({ root }: Project): z.infer<typeof Typed> => readYamlFile(join(root, CONFIG_FILE), Typed);
  const { agents, connectors, ...policy } = typedIn(agent.project);
  const realConnectors = real.connectors.map((name) => {
    const source = name in connectors ? agent.project : home;
    return [name, anchored(typedIn(source).connectors[name], source.root)];
  });
  const teams = Object.entries(home.config.teams).map(([name, team]) => [
    name,
    {
      members: [...team.members, playerOf(name), ...(team.members.length === 0 ? [name] : [])],
      notify: team.notify.filter((notifier) => real.connectors.includes(notifier)),
      ackWithin: team.ackWithin && `${team.ackWithin}ms`,
      escalateTo: team.escalateTo,
    },
  ]);
  const { binary } = home.config.temporal;
  const shipped = shippedPlugins(home);
  const usesPlugin =
    real.connectors.some((name) => !shipped.isShippedConnector(name)) ||
    runbook.steps.some(({ id, action }) => real.steps.includes(id) && !shipped.isShippedAction(action));
  const config = {
    drill: true,
    plugins: usesPlugin ? pluginFiles(drill) : [],
    teams: Object.fromEntries(teams),
    agents: { [agent.name]: agentSettingsOf(drill, agents[agent.name] ?? {}) },
    ...policy,
    tools: stubbedTools(policy.tools, agent, stubs),
    connectors: { ...Object.fromEntries(realConnectors), ...standIns },
    temporal: { binary: binary?.includes('/') ? resolve(home.root, binary) : binary },
  };
  const steps = runbook.steps.map((step) =>
    real.steps.includes(step.id) ? inFolder(step, home) : disarmed(step, shipped),
  );

  mkdirSync(join(folder, 'runbooks'), { recursive: true });
  writeFileSync(join(folder, CONFIG_FILE), stringify(config));
  writeFileSync(join(folder, 'runbooks', `${runbook.name}.yaml`), stringify({ ...runbook, steps }));
  return loadProject(folder);
}

/** The plug-ins of both projects, as paths that hold from any folder. */
function pluginFiles({ agent, home }: Drill): string[] {
  const urls = [agent.project, home].flatMap(({ root, config }) =>
    config.plugins.flatMap((entry) => locatePlugin(entry, root) ?? []),
  );
  return [...new Set(urls)].map((url) => fileURLToPath(url));
}

function agentSettingsOf({ agent, real }: Drill, typed: Record<string, unknown>): object {
  const { scenario, prompt, switches } = agent.project.config.agents[agent.name] ?? {};
  const names = (...kinds: ConnectorUse['kind'][]): string[] =>
    agent.uses
      .filter(({ kind }) => kinds.includes(kind))
      .map(({ name, connector }) => (real.connectors.includes(connector) ? connector : name));
  return {
    ...Object.fromEntries(POLICY_KEYS.map((key) => [key, typed[key]])),
    scenario: scenario && resolve(agent.project.root, scenario),
    switches: switches?.filter((name) => real.connectors.includes(name)),
    credentials: names('issuer').map((issuer, index) => ({ issuer, secret: names('secret')[index] })),
    prompt: prompt && { ...prompt, connector: names('prompts')[0] },
    stores: names('records', 'folder', 'backups'),
    outreach: names('outreach')[0],
  };
}

/** A connector's settings, with its paths made to hold from any folder. */
function anchored(settings: unknown, root: string): unknown {
  // A Kubernetes flag's `file` is in the container, and a secret's is here.
  const isOnDisk = (path: PropertyKey[]): boolean =>
    path.length > 1
      ? path.at(-1) === 'file'
      : path[0] === 'kubeconfig' ||
        path[0] === 'manifest' ||
        (path[0] === 'path' && TYPES_ON_DISK.has(scalarText(valueAt(settings, 'type')) ?? ''));
  return mapText(settings, (text, path) => (isOnDisk(path) ? resolve(root, text) : text));
}

function inFolder(step: Step, { root }: Project): Step {
  if (step.action === 'http') return { ...step, with: z.looseObject({}).parse(anchored(step.with, root)) };
  if (step.action !== 'command' && step.action !== 'manual') return step;
  return { ...step, with: { ...step.with, cwd: resolve(root, scalarText(step.with.cwd) ?? '.') } };
}

/** A step that would run a user's program or plug-in, or call an address becomes one that its owner marks done. */
function disarmed(step: Step, shipped: Plugins): Step {
  const { verify: _verify, cwd: _cwd, ...rest } = step.with;
  if (step.action === 'manual') return { ...step, with: rest };
  if (shipped.isShippedAction(step.action) && step.action !== 'command' && step.action !== 'http')
    return step;
  const guidance = `The drill does not run this ${step.action} step. Say what it would do, and mark it done.`;
  return {
    ...step,
    action: 'manual',
    guidance: [guidance, step.guidance].filter(Boolean).join('\n\n'),
    with: {},
  };
}
