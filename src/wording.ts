// How amounts, times and other people's text are written for a person to read.
import { UNIT_MS } from './time.ts';

/** `12,000`. */
export function figure(amount: number): string {
  return amount.toLocaleString('en-US');
}

/** `1 trace`, `2 traces`. */
export function count(amount: number, one: string, many = `${one}s`): string {
  return `${figure(amount)} ${amount === 1 ? one : many}`;
}

export function percent(share: number): string {
  return `${Number((share * 100).toFixed(1))}%`;
}

/** The first few of some names, and how many more there are. */
export function someOf(names: readonly string[], most: number): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}

/** `480 ms`, `4.8 s`, `12 min`. */
export function formatDuration(ms: number): string {
  if (ms < UNIT_MS.s) return `${Math.round(ms)} ms`;
  if (ms < 2 * UNIT_MS.m) return `${(ms / UNIT_MS.s).toFixed(1)} s`;
  if (ms < 2 * UNIT_MS.h) return `${Math.round(ms / UNIT_MS.m)} min`;
  return ms < 2 * UNIT_MS.d ? `${Math.round(ms / UNIT_MS.h)} h` : `${Math.round(ms / UNIT_MS.d)} d`;
}

export function timestamp(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 19)}Z`;
}

/** Text from a user, an agent or an alert, made unable to move the cursor, forge a line or reorder one. */
export function inert(text: string): string {
  return text.replaceAll(/[\p{Cc}\p{Bidi_Control}]/gu, ' ');
}

/** One argument as it would be typed in a shell. */
export function shellWord(word: string): string {
  return /^[\w./=:@-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}
