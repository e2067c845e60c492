import type { Command } from 'commander';
import { keepHeapsSmall } from '../../heap.ts';
import { command, lazily } from '../define.ts';

export function registerGateway(program: Command): void {
  command(
    program,
    'gateway <agent> [command...]',
    "guard an agent's HTTP, MCP and model calls from outside it; after --, an MCP server that speaks over stdio",
    'gateway support-bot --port 7118',
  )
    .option('--host <host>', 'the address to listen on (default: 127.0.0.1)')
    .option('--port <n>', 'the port; 0 picks one (default: 7118)')
    .option('--work-id <id>', 'the job of each call that names none')
    .option('--idempotency-key <place>', 'where the stdio server wants the key: args.NAME or _meta.NAME')
    .hook('preAction', keepHeapsSmall)
    .action(lazily(async () => (await import('./gateway.ts')).gateway));
}
