import type { Command } from 'commander';
import { command, lazily } from '../define.ts';

export function registerExplore(program: Command): void {
  command(
    program,
    'explore [scenarios...]',
    'search for faults that make an agent repeat or lose a write',
    'explore refund-once',
  )
    .option('--quick', 'stop after one schedule of each kind')
    .option('--require-complete', 'exit 3 if any schedule was left out')
    .option('--max-faults <n>', 'run every schedule of up to this many faults', '2')
    .option('--runs <n>', 'then this many random schedules (default: 200 in process, 0 for a command)')
    .option('--budget <duration>', 'start no run after this long, for each scenario; or none', '2m')
    .option('--seed <n>', 'the seed of the random schedules', '1')
    .option('--shard <i/n>', 'search one of n parts, such as 2/4')
    .option('--workers <n>', 'how many runs go at once (default: by the number of cores)')
    .option('--schedule <file>', 'run one saved schedule, and nothing else')
    .option('--junit <file>', 'write JUnit XML')
    .option('--html <file>', 'write a page that draws each finding')
    .option('--show-output', 'pass on what the agent prints, to stderr')
    .action(lazily(async () => (await import('./explore.ts')).exploreScenarios));
}
