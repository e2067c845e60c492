import type { HaltScope } from './halt.ts';

/** Apart from the schemas, so that the console can say the same without loading them. */
export function describeScope(scope: HaltScope): string {
  if (scope === 'all') return 'every run';
  return scope === 'writes' ? 'every write' : `calls to ${scope.join(', ')}`;
}
