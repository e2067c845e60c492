import { z } from 'zod';
import type { ExploreOptions } from '../../chaos/search.ts';
import { Duration } from '../../config/fields.ts';
import { parseOrThrow } from '../../config/problems.ts';
import { wholeNumber } from '../flags.ts';
import type { JsonFlag } from '../output.ts';

export interface ExploreFlags extends JsonFlag {
  quick?: boolean;
  requireComplete?: boolean;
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
    quick: flags.quick,
    maxFaults: wholeNumber(flags.maxFaults, '--max-faults', 0, 10),
    runs: flags.runs === undefined ? undefined : wholeNumber(flags.runs, '--runs'),
    budgetMs: parseOrThrow(Budget, flags.budget, '--budget'),
    seed: wholeNumber(flags.seed, '--seed'),
    shard: parseOrThrow(Shard.optional(), flags.shard, '--shard'),
    workers: flags.workers === undefined ? undefined : wholeNumber(flags.workers, '--workers', 1, 256),
    showOutput: flags.showOutput,
  };
}
