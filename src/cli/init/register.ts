import type { Command } from 'commander';
import { command, lazily } from '../define.ts';

export function registerInit(program: Command): void {
  command(program, 'init', 'start a project in this folder; it overwrites nothing', 'init').action(
    lazily(async () => (await import('./init.ts')).init),
  );
}
