import { type Command, Option } from 'commander';
import { collect, command, lazily, purposeOption } from '../define.ts';

export function registerTraces(program: Command): void {
  const traces = program.command('traces').description('import, read and export traces');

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
    .option('--after <cursor>', 'go on where an earlier list ended')
    .addOption(purposeOption())
    .action(lazily(async () => (await import('./read.ts')).list));

  command(traces, 'show <trace>', "show a trace's events", 'traces show 4bf92f3577b34da6a3ce929d0e0e4736')
    .addOption(purposeOption())
    .action(lazily(async () => (await import('./read.ts')).show));

  command(
    traces,
    'diagnose [traces...]',
    'find first failures, hidden timeouts, gaps and repeated writes',
    'traces diagnose --since 2h',
  )
    .option('--since <duration>', 'only traces this recent')
    .option('--agent <name>', "only this agent's traces")
    .option('--across-traces', 'group writes by identity alone')
    .addOption(purposeOption())
    .action(lazily(async () => (await import('./diagnose.ts')).diagnose));

  command(
    traces,
    'export [traces...]',
    'write stored traces out',
    'traces export --format otlp --output traces.jsonl',
  )
    .addOption(
      new Option('--format <format>', 'one event a line, or one OTLP/JSON request a line')
        .choices(['jsonl', 'otlp'])
        .default('jsonl'),
    )
    .option('--output <file>', 'a new file to write, in place of stdout')
    .option('--since <duration>', 'only traces this recent')
    .option('--agent <name>', "only this agent's traces")
    .addOption(purposeOption())
    .action(lazily(async () => (await import('./export.ts')).exportTraces));

  command(
    program,
    'replay <trace>',
    'run the agent again on a recording, with no live call',
    'replay 4bf92f3577b34da6a3ce929d0e0e4736',
  )
    .option('--agent <name>', "whose command to run, if not the trace's own agent's")
    .option('--evidence <incident>', "read the trace from that incident's bundle")
    .option('--sandbox', "let writes land in the recording's own namespace")
    .option('--live-reads', "also call today's read tools, and compare their answers")
    .addOption(purposeOption())
    .action(lazily(async () => (await import('./replay.ts')).replay));

  const policy = program.command('policy').description('work on the allowlist');
  command(
    policy,
    'suggest [files...]',
    "draft a policy from trace files, showing none of their values, or from a service's own description",
    'policy suggest chats.jsonl > draft.yaml',
  )
    .option('--openapi <file>', "draft tools and the gateway's routes from an OpenAPI file")
    .option('--only <path>', 'only the paths that begin so; may be repeated', collect)
    .option(
      '--mcp [server]',
      "draft tools from an MCP server's list: its URL, its upstream's name, or -- COMMAND",
    )
    .option('--agent <name>', 'the agent to draft an upstream for', 'my-agent')
    .action(lazily(async () => (await import('./suggest.ts')).suggest));
}
