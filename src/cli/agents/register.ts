import { type Command, Option } from 'commander';
import { command, lazily, withExample } from '../define.ts';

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
    .addOption(
      new Option('--scope <scope>', 'release only your halt of this scope').choices(['writes', 'all']),
    )
    .addOption(
      new Option('--tools <names>', 'release only these of the tools that you named').conflicts('scope'),
    )
    .option('--holder <name>', "release another person's halt, or that of an incident that has ended")
    .action(lazily(async () => (await import('./halt.ts')).resume));

  command(program, 'status', 'show each agent, its replicas and its halts', 'status').action(
    lazily(async () => (await import('./status.ts')).status),
  );

  const example = 'replica gone support-bot pod-7f9c-3fa2b1 --reason "Its node was deleted."';
  const replica = program.command('replica').description("say what you know of an agent's replicas");
  command(
    withExample(replica, example),
    'gone <agent> [replicas...]',
    'state that replicas no longer run, so that a halt need not wait for them',
    example,
  )
    .requiredOption('--reason <text>', 'how you know')
    .option('--silent', 'every replica that is silent now')
    .action(lazily(async () => (await import('./replica.ts')).gone));
}
