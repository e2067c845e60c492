import { z } from 'zod';
import type { ExploreOptions } from '../../chaos/search.ts';
import { Duration } from '../../config/fields.ts';
import { parseOrThrow } from '../../config/problems.ts';
import type { JsonFlag } from '../output.ts';

export interface ExploreFlags extends JsonFlag {
  maxFaults: string;
  runs?: string;
  budget: string;
  seed: string;
  shard?: string;
  workers?: string;
  schedule?: string;
  junit?: string;
  html?: string;
  showOutput?: boolean;
}

const Count = z
  .string()
  .regex(/^\d{1,10}$/, 'must be a whole number')
  .transform(Number);
const Budget = z.union(
  [z.literal('none').transform(() => undefined), Duration],
  'must be a duration such as 2m, or none',
);
const Shard = z
  .string()
  .transform((text) => /^(\d+)\/(\d+)$/.exec(text) ?? [])
  .transform(([, index, count]) => ({ index: Number(index), count: Number(count) }))
  .refine(
    ({ index, count }) => index >= 1 && index <= count,
    'must read like 2/4: a part from 1, then the number of parts',
  );

export function optionsOf(flags: ExploreFlags): ExploreOptions {
  return {
    maxFaults: parseOrThrow(Count.pipe(z.int().max(10)), flags.maxFaults, '--max-faults'),
    runs: parseOrThrow(Count.optional(), flags.runs, '--runs'),
    budgetMs: parseOrThrow(Budget, flags.budget, '--budget'),
    seed: parseOrThrow(Count, flags.seed, '--seed'),
    shard: parseOrThrow(Shard.optional(), flags.shard, '--shard'),
    workers: parseOrThrow(Count.pipe(z.int().min(1).max(256)).optional(), flags.workers, '--workers'),
    showOutput: flags.showOutput,
  };
}
