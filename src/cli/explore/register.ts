import type { Command } from 'commander';
import { command, lazily } from '../define.ts';

export function registerExplore(program: Command): void {
  command(
    program,
    'explore [scenarios...]',
    'search for faults that make an agent repeat or lose a write',
    'explore scenarios/refund-once.yaml',
  )
    .option('--max-faults <n>', 'run every schedule of up to this many faults', '2')
    .option('--runs <n>', 'then this many random schedules', '0')
    .option('--seed <n>', 'the seed of the random schedules', '1')
    .option('--schedule <file>', 'run one saved schedule, and nothing else')
    .action(lazily(async () => (await import('./explore.ts')).exploreScenarios));
}
