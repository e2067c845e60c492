import { closest, distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { someOf } from './wording.ts';

/** A service with an OpenAPI description has hundreds of routes. */
const MAX_LISTED = 40;

/** What an operator calls an agent, team, person, step or runbook. Safe in a path, a URL and a log. */
export const Name = z
  .string()
  .regex(
    /^[A-Za-z0-9][\w.@-]{0,63}$/,
    'must be 1 to 64 letters, digits, dots, dashes or underscores, and start with a letter or digit',
  );

/** The next step after a mistyped name: the nearest known one, or else all of them. */
export function suggest(typed: string, known: readonly string[]): string {
  if (known.length === 0) return 'None is declared.';
  const folded = typed.toLowerCase();
  const nearest = closest(folded, known);
  return distance(folded, nearest.toLowerCase()) <= Math.max(2, typed.length / 3)
    ? `Did you mean "${nearest}"?`
    : `Known: ${someOf(known, MAX_LISTED)}.`;
}

/** Looks a name up without finding `constructor` and the rest of what every object inherits. */
export function declared<T>(table: Readonly<Record<string, T>>, name: string): T | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}
