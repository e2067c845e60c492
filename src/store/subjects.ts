import { type RawBuilder, sql, type SqlBool } from 'kysely';
import { isRecord, jsonOrText } from '../data.ts';
import { ANY_PSEUDONYM } from '../policy/keyring.ts';

/** Past this many, it is quicker to read every row than to search each one that often. */
const MAX_NEEDLES = 48;

/** The two ways in which the policy may have stored a subject. */
export interface Subjects {
  pseudonyms: readonly string[];
  /** As they are, in a `pattern`, `enum` or `int` field. */
  values: readonly string[];
}

/** Every text and number in the `args` and `result` of an event, or of all events inside some other data. */
export function plainValuesIn(data: unknown): Set<string> {
  const values = new Set<string>();
  function walk(part: unknown, isPayload: boolean): void {
    if (Array.isArray(part)) for (const item of part) walk(item, isPayload);
    else if (isRecord(part))
      for (const key in part) walk(part[key], isPayload || key === 'args' || key === 'result');
    else if (isPayload && (typeof part === 'string' || typeof part === 'number')) values.add(String(part));
  }
  walk(data, false);
  return values;
}

/** A test of whether stored JSON holds a subject as a whole value: c-1 spares c-10, and 42 a duration of 42 ms. */
export function holding({ pseudonyms, values }: Subjects): (json: string) => boolean {
  const wanted = new Set(pseudonyms);
  return (json) => {
    if (json.match(ANY_PSEUDONYM)?.some((pseudonym) => wanted.has(pseudonym))) return true;
    const stored = values.length > 0 ? plainValuesIn(jsonOrText(json)) : undefined;
    return values.some((value) => stored?.has(value));
  };
}

/** Rules out most rows in SQL. `holding` judges the rest. */
export function mayHold(column: 'body' | 'bundle', { pseudonyms, values }: Subjects): RawBuilder<SqlBool> {
  const needles = [...pseudonyms, ...values.flatMap(spellingsOf)];
  return needles.length > MAX_NEEDLES ? sql`1 = 1` : holdsAny(column, needles);
}

/** Whether a column has any of these texts. A `%` or `_` in one only widens the search. */
export function holdsAny(column: 'body' | 'bundle', needles: readonly string[]): RawBuilder<SqlBool> {
  // Only PostgreSQL reads a backslash as an escape.
  const tests = needles.map((needle) => sql`${sql.ref(column)} like ${`%${needle.replaceAll('\\', '_')}%`}`);
  return sql`(${sql.join([sql`1 = 0`, ...tests], sql` or `)})`;
}

function spellingsOf(value: string): string[] {
  const asNumber = String(Number(value)) === value ? [':', ',', '['].map((before) => before + value) : [];
  return [JSON.stringify(value), ...asNumber];
}
