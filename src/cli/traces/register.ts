import type { Command } from 'commander';
import { command, lazily, purposeOption } from '../define.ts';

export function registerTraces(program: Command): void {
  const traces = program.command('traces').description('import and read traces');

  command(
    traces,
    'import <files...>',
    'store trace files, keeping only what the policy allows',
    'traces import chats.jsonl',
  )
    .option('--agent <name>', 'the agent that the traces belong to')
    .action(lazily(async () => (await import('./import.ts')).importTraces));

  command(traces, 'list', 'list the newest traces', 'traces list --limit 10')
    .option('--limit <n>', 'how many', '50')
    .addOption(purposeOption())
    .action(lazily(async () => (await import('./read.ts')).list));

  command(traces, 'show <trace>', "show a trace's events", 'traces show 4bf92f3577b34da6a3ce929d0e0e4736')
    .addOption(purposeOption())
    .action(lazily(async () => (await import('./read.ts')).show));

  command(traces, 'diagnose [traces...]', 'find repeated writes', 'traces diagnose --since 2h')
    .option('--since <duration>', 'only traces this recent')
    .option('--across-traces', 'group writes by identity alone')
    .addOption(purposeOption())
    .action(lazily(async () => (await import('./diagnose.ts')).diagnose));

  command(
    program,
    'replay <trace>',
    'run the agent again on a recording, with no live call',
    'replay 4bf92f3577b34da6a3ce929d0e0e4736',
  )
    .option('--sandbox', "let writes land in the recording's own namespace")
    .addOption(purposeOption())
    .action(lazily(async () => (await import('./replay.ts')).replay));
}
