import { type Command, Option } from 'commander';
import { command, lazily } from '../define.ts';

export function registerAgents(program: Command): void {
  command(
    program,
    'halt <agent>',
    "stop an agent's tools, and wait for the proof",
    'halt support-bot --tools refund',
  )
    .addOption(
      new Option('--scope <scope>', 'every write, or whole runs')
        .choices(['writes', 'all'])
        .default('writes'),
    )
    .addOption(new Option('--tools <names>', 'only these tools, with commas between').conflicts('scope'))
    .action(lazily(async () => (await import('./halt.ts')).halt));

  command(program, 'resume <agent>', 'release your halt of an agent', 'resume support-bot')
    .option('--holder <name>', "release another person's halt, or that of an incident that has ended")
    .action(lazily(async () => (await import('./halt.ts')).resume));

  command(program, 'status', 'show each agent, its replicas and its halts', 'status').action(
    lazily(async () => (await import('./status.ts')).status),
  );
}
