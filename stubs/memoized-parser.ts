import { isRecord } from '../src/data.ts';
import { memoized } from './memoized.ts';

/** A longer text seldom comes again, and may nest too deeply to copy. */
const MAX_CHARS = 2000;

/** Parses a short text once. Each caller gets a copy of the data, which is quicker to make and is theirs to change. */
export function memoizedParser(parse: (text: string) => unknown): (text: string) => unknown {
  const parsed = memoized(parse);
  return (text) => (text.length > MAX_CHARS ? parse(text) : copyOf(parsed(text)));
}

function copyOf(data: unknown): unknown {
  if (Array.isArray(data)) return data.map(copyOf);
  if (!isRecord(data)) return data;
  const copy = { ...data };
  for (const key in copy) copy[key] = copyOf(copy[key]);
  return copy;
}
