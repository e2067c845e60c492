// JSON as other languages write it: with 64-bit ids, and with Python's words for what is not a number.

export const MAX_NESTING = 500;
export const TOO_DEEP = `nested more deeply than the limit of ${MAX_NESTING} levels`;

/**
 * Any number of up to 15 digits survives as a double, and so does a whole one of 16 that is below 9e15.
 * With its first digits spelled out, V8 skips through other text three times as fast.
 */
const MAY_LOSE_DIGITS = new RegExp(`[-:,[\\s]\\d${'[\\d.]'.repeat(7)}(?:[\\d.]{9}|(?<=9\\d{7})\\d{8})`);
const BARE_NUMBER = /^\d/;
const STRING_OR_ODD_NUMBER = /"|NaN|-?Infinity|-?\d[\d.eE+-]{15,}/g;
const LONG_NUMBER = /^-?(?=[\d.]{16})(0|[1-9]\d*)(\.\d+)?$/;

/** JSON that could not be read. The parser's own message would quote the text. */
export class NotJson {
  readonly cause: string;
  /** How many whole lines come before the fault, if the parser says. */
  readonly linesBefore: number | undefined;

  constructor(cause: string, linesBefore?: number) {
    this.cause = cause;
    this.linesBefore = linesBefore;
  }
}

/**
 * The data in a JSON text, or a `NotJson`. A number that a double would round comes as the text of its digits,
 * and so does `Infinity`. `NaN`, which is how pandas says that a value is missing, comes as `null`.
 */
export function parseJson(text: string): unknown {
  if (nestsTooDeeply(text)) return new NotJson(TOO_DEEP);
  if (MAY_LOSE_DIGITS.test(text) || BARE_NUMBER.test(text)) return parseStrictly(withOddNumbersSpelled(text));
  const data = parseStrictly(text);
  return data instanceof NotJson && /NaN|Infinity/.test(text)
    ? parseStrictly(withOddNumbersSpelled(text))
    : data;
}

/** The number that these digits spell or, if a double would round it, the digits. */
export function exactNumber(digits: string): number | string {
  const number = Number(digits);
  if (!LONG_NUMBER.test(digits)) return number;
  let end = digits.length;
  if (digits.includes('.')) while (digits[end - 1] === '0') end--;
  const shortest = digits.slice(0, digits[end - 1] === '.' ? end - 1 : end);
  return String(number) === shortest ? number : shortest;
}

/** A value as a number, if it is one or is the digits that `exactNumber` kept of one. */
export function numberIn(value: unknown): number | undefined {
  if (typeof value === 'number') return value;
  return typeof value === 'string' && LONG_NUMBER.test(value) ? Number(value) : undefined;
}

function parseStrictly(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const offset = offsetOf(String(error), text);
    return new NotJson('not JSON', offset && text.slice(0, offset).split('\n').length - 1);
  }
}

/** The same text with each number that `JSON.parse` would round or refuse in a form that it keeps. */
function withOddNumbersSpelled(text: string): string {
  const tokens = new RegExp(STRING_OR_ODD_NUMBER);
  let spelled = '';
  let copied = 0;
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    const [token] = match;
    if (token === '"') {
      tokens.lastIndex = endOfString(text, match.index) + 1;
      continue;
    }
    const value = token === 'NaN' ? null : token.endsWith('Infinity') ? token : exactNumber(token);
    if (typeof value === 'number') continue;
    spelled += text.slice(copied, match.index) + JSON.stringify(value);
    copied = tokens.lastIndex;
  }
  return spelled + text.slice(copied);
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
  if (text.length <= MAX_NESTING) return false;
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
