import type { Command } from 'commander';
import { collect, command, lazily, withExample } from '../define.ts';

const EXAMPLE = 'scenario draft -- python3 agent.py > agent.yaml';

export function registerScenario(program: Command): void {
  const scenario = withExample(
    program.command('scenario').description('write scenarios for explore'),
    EXAMPLE,
  );
  command(scenario, 'draft <command...>', 'run a command sealed, and print a scenario for it', EXAMPLE)
    .usage('[options] -- COMMAND...')
    .option('--openapi <file>', 'take routes and replies from this description; may be repeated', collect)
    .option('--har <file>', 'take replies from this recording, and leave out its secrets')
    .option('--env <name=value>', 'give the command this variable; may be repeated', collect)
    .option('--request <request>', 'for a service: what hands it its work, such as "POST /hook"')
    .option('--body <body>', 'the body of that request')
    .option('--tool <name>', 'for an MCP server: draft a job for this tool only')
    .option('--timeout <duration>', 'how long one run of the command may take', '30s')
    .option('--save', 'write NAME.yaml here, one for each job, and print the names')
    .option('--show-output', 'pass on what the command prints, to stderr')
    .action(lazily(async () => (await import('./draft.ts')).draft));
}
