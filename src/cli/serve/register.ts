import type { Command } from 'commander';
import { keepHeapsSmall } from '../../heap.ts';
import { command, lazily } from '../define.ts';

export function registerServe(program: Command): void {
  command(program, 'serve', 'run the API, the console, Temporal and a worker', 'serve --port 7117')
    .option('--host <host>', 'the address to listen on', '127.0.0.1')
    .option('--port <n>', 'the port; 0 picks one', '7117')
    .option('--no-worker', 'leave the steps to `firebreak worker`')
    .option('--temporal-ui <port>', "serve the embedded Temporal's own UI on this port of the loopback")
    .hook('preAction', keepHeapsSmall)
    .action(lazily(async () => (await import('./serve.ts')).serve));

  command(program, 'console', 'print a one-time link that signs you in to the web console', 'console').action(
    lazily(async () => (await import('./console.ts')).printLink),
  );

  command(program, 'worker', "run incidents' steps in a process of their own", 'worker')
    .option('--host <host>', 'the address of its metrics', '127.0.0.1')
    .option('--port <n>', 'the port of its metrics; 0 picks one', '0')
    .action(lazily(async () => (await import('./worker.ts')).work));
}
