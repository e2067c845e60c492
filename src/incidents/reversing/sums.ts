import { groupBy } from '../../batches.ts';
import { fieldsOf, isOfType } from '../../config/tools.ts';
import { valueAt } from '../../data.ts';
import type { TraceEvent } from '../../policy/event.ts';
import type { ToolPolicy } from '../../policy/policy.ts';

export interface Sum {
  field: string;
  /** Where the tool keeps a field `currency`, amounts are added only within one. */
  currency: string | null;
  total: number;
  /** How many of the writes do not have the field. */
  lacking: number;
}

/** The total of each number that a tool keeps, apart from those that only name something. */
export function sumsOf(tool: ToolPolicy | undefined, writes: readonly Pick<TraceEvent, 'args'>[]): Sum[] {
  if (!tool) return [];
  const types = fieldsOf(tool);
  const isName = (path: string): boolean => /(^|[._])id$/.test(path);
  const amounts = [...types].flatMap(([path, type]) =>
    isOfType(type, 'int', 'number') && !isName(path) ? [path] : [],
  );
  const unit = ['args.currency', 'result.currency'].find((path) =>
    isOfType(types.get(path), 'enum', 'pattern'),
  );
  const currencyOf = (write: Pick<TraceEvent, 'args'>): string | null => {
    const value = unit && valueAt(write, unit);
    return typeof value === 'string' ? value : null;
  };
  return [...groupBy(writes, currencyOf)].flatMap(([currency, some]) =>
    amounts.map((field) => {
      const numbers = some.map((write) => valueAt(write, field)).filter((value) => typeof value === 'number');
      // Fifteen digits, so that 0.1 and 0.2 make 0.3.
      const total = Number(numbers.reduce((a, b) => a + b, 0).toPrecision(15));
      return { field, currency, total, lacking: some.length - numbers.length };
    }),
  );
}
