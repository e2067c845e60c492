import { createRequire } from 'node:module';
import { Command } from 'commander';
import { registerAccess } from './access/register.ts';
import { registerAgents } from './agents/register.ts';
import { registerCheck } from './check/register.ts';
import { registerClaims } from './claims/register.ts';
import { registerDatasets } from './datasets/register.ts';
import { withExample } from './define.ts';
import { registerDrill } from './drill/register.ts';
import { registerExplore } from './explore/register.ts';
import { registerGateway } from './gateway/register.ts';
import { registerGovernance } from './governance/register.ts';
import { registerIncidents } from './incidents/register.ts';
import { registerInit } from './init/register.ts';
import { registerScenario } from './scenario/register.ts';
import { registerServe } from './serve/register.ts';
import { registerTraces } from './traces/register.ts';

const manifest: { version: string; description: string } = createRequire(import.meta.url)(
  'firebreak/package.json',
);

const REGISTERS = [
  registerInit,
  registerCheck,
  registerServe,
  registerAgents,
  registerGateway,
  registerClaims,
  registerIncidents,
  registerDrill,
  registerExplore,
  registerScenario,
  registerTraces,
  registerDatasets,
  registerGovernance,
  registerAccess,
];

/** For the commands that only group others. Every other command brings its own. */
const EXAMPLES: Record<string, string> = {
  firebreak: 'drill',
  audit: 'audit list --outcome denied --since 2h',
  dataset: 'dataset list --state candidate',
  hold: 'hold list',
  incident: 'incident list --state open',
  policy: 'policy suggest chats.jsonl > draft.yaml',
  token: 'token create support-bot --role agent',
  traces: 'traces diagnose --since 2h',
};

/** Every command, with none of their code loaded. A usage error is thrown as a `CommanderError`. */
export function createProgram(): Command {
  const program = new Command('firebreak')
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride();
  for (const register of REGISTERS) register(program);
  for (const command of [program, ...program.commands]) {
    const example = EXAMPLES[command.name()];
    if (example) withExample(command, example);
  }
  for (const command of program.commands) command.hook('preSubcommand', refuseMistypedSubcommand);
  return program;
}

/** Commander hands a word that it does not know to the default subcommand, which would only count arguments. */
async function refuseMistypedSubcommand(group: Command, chosen: Command): Promise<void> {
  const [typed] = group.args;
  if (typed === undefined || typed.startsWith('-') || typed === chosen.name()) return;
  const { suggest } = await import('../names.ts');
  const known = group.commands.map((command) => command.name());
  group.error(`error: unknown command '${typed}'\n(${suggest(typed, known)})`);
}
