import type { Command } from 'commander';
import { command, lazily } from '../define.ts';

export function registerCheck(program: Command): void {
  command(program, 'check', "check the project's config, runbooks, scenarios and drills", 'check --live')
    .option('--live', "also test each connector's access, with reads alone")
    .action(lazily(async () => (await import('./check.ts')).check));
}
