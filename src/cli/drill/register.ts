import { type Command, Option } from 'commander';
import { command, lazily } from '../define.ts';

export function registerDrill(program: Command): void {
  command(
    program,
    'drill [name]',
    'run a game day: live pods, injected faults, a runbook and a scorecard (default: data-leak)',
    'drill repeated-writes',
  )
    .option('--manual', 'let people play the owners, and score their response times')
    .addOption(
      new Option('--every-step', 'kill the worker and lose the replies in each step').conflicts('manual'),
    )
    .option('--variant <name>', 'run a variant of the agent, such as emptydir')
    .option('--show-output', "show what the agent's pods print")
    .option('--host <host>', 'the address at which players reach the server', '127.0.0.1')
    .option('--port <number>', 'its port; 0 picks one', '0')
    .action(lazily(async () => (await import('./drill.ts')).drill));
}
