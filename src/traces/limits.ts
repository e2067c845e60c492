import { InputError } from '../errors.ts';

/** The most that one record may take once unzipped: a line, a JSON document or a protobuf file. */
export const MAX_RECORD_BYTES = 64 * 1024 * 1024;
export const MAX_NESTING = 500;
export const MAX_BATCH_EVENTS = 1000;

/** JSON that could not be read. The parser's own message would quote the text. */
export class NotJson extends InputError {
  /** Where the parser stopped, if it says. */
  readonly offset: number | undefined;

  constructor(cause: string, offset?: number) {
    super(cause);
    this.offset = offset;
  }
}

export function parseJson(text: string): unknown {
  if (nestsTooDeeply(text)) return new NotJson(`nested more deeply than the limit of ${MAX_NESTING} levels`);
  try {
    return JSON.parse(text);
  } catch (error) {
    const offset = offsetOf(String(error), text);
    // Python writes these unless it is told not to.
    const isNotANumber = offset !== undefined && /^(NaN|-?Infinity)/.test(text.slice(offset, offset + 9));
    return new NotJson(isNotANumber ? 'not JSON, which has no NaN or Infinity' : 'not JSON', offset);
  }
}

/** V8 gives a position or else, for a stray token, the ten characters on each side of it. */
function offsetOf(message: string, text: string): number | undefined {
  const [, position] = / at position (\d+)( \(line \d+ column \d+\))?$/.exec(message) ?? [];
  if (position !== undefined) return Number(position);
  const [, around] =
    /^SyntaxError: Unexpected token '.', \.{3}"(.+)"(\.{3})? is not valid JSON$/s.exec(message) ?? [];
  return around === undefined ? undefined : text.indexOf(around) + 10;
}

/** Counts brackets before parsing, since a parser spends time and memory on every level. */
function nestsTooDeeply(text: string): boolean {
  if (countUpToLimit(text, '{') + countUpToLimit(text, '[') <= MAX_NESTING) return false;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = endOfString(text, at);
    else if (character === ']' || character === '}') depth--;
    else if ((character === '[' || character === '{') && ++depth > MAX_NESTING) return true;
  }
  return false;
}

/** Far quicker than a walk through the text, and enough to clear most records. */
function countUpToLimit(text: string, character: string): number {
  let count = 0;
  for (
    let at = text.indexOf(character);
    at >= 0 && count <= MAX_NESTING;
    at = text.indexOf(character, at + 1)
  )
    count++;
  return count;
}

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text[end - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return text.length;
}
