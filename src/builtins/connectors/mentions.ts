import { groupBy } from '../../batches.ts';
import { escapeRegExp } from '../../data.ts';
import type { SelectorTerm } from '../../plugin/selector.ts';

/** The most that a match looks behind itself: a terminal's colour, such as `[38;5;196m`. */
const LOOKBEHIND = 20;
/** The longest spelling of one UTF-16 unit, such as `%25E2%2582%25AC`. */
const LONGEST_ESCAPE = 15;
/** The hex codes of the ASCII characters that are neither letters nor digits. */
const SEPARATOR = '(?:[0-2][0-9A-Fa-f]|3[A-Fa-f]|[46]0|[57][B-Fb-f])';
/** Thai, Lao, Japanese, Chinese and Korean, which put no space around a word, or before its ending. */
const UNSPACED = '[\\u0E00-\\u0EFF\\u3040-\\u9FFF\\uAC00-\\uD7AF]';
const UNSPACED_EDGE = new RegExp(`^${UNSPACED}|${UNSPACED}$`);
/** As XML writes these, and as CSV and SQL double their quotes. */
const MARKUP: Record<string, string[]> = {
  '&': ['&amp;'],
  '<': ['&lt;'],
  '>': ['&gt;'],
  '"': ['&quot;', '""'],
  "'": ['&apos;', "''"],
};

/**
 * A pattern for any of the values as a whole word, so that purging customer c-1 spares c-10. The value, and the
 * separator before it, may be escaped as in JSON, XML, CSV or a URL. JavaScript and PostgreSQL read the pattern alike, given
 * their class of `letters`.
 */
export function wholeWords(terms: readonly SelectorTerm[], letters: string): string {
  const start = `(?<![${letters}])|(?<=\\\\[nrt]|(?:%|%25|\\\\u00)${SEPARATOR}|\\[[0-9;]{1,18}m)`;
  const end = `(?![${letters}])`;
  const groups = groupBy(formsOf(terms), (value) => UNSPACED_EDGE.test(value));
  const patterns = [...groups].map(([isUnspaced, forms]) => {
    const values = forms.map((value) => value.replaceAll(/[^A-Za-z0-9]/gu, spellings)).join('|');
    // A change of script ends a word too.
    return isUnspaced
      ? `(?:${start})(?:${values})${end}`
      : `(?:${start}|(?<=${UNSPACED}))(?:${values})(?:${end}|(?=${UNSPACED}))`;
  });
  return patterns.join('|');
}

/** An accent may be part of its letter or follow it, as in file names from macOS. */
function formsOf(terms: readonly SelectorTerm[]): string[] {
  return [...new Set(terms.flatMap(([, value]) => [value, value.normalize('NFC'), value.normalize('NFD')]))];
}

function spellings(character: string): string {
  const literal = escapeRegExp(character);
  const inJson = character.split('').map((unit) => `\\\\u${hex(unit.charCodeAt(0), 4)}`);
  const inUrl = Array.from(Buffer.from(character), (byte) => `%(?:25)?${hex(byte, 2)}`);
  const afterBackslash = '"/\\'.includes(character) ? [`\\\\${literal}`] : [];
  const code = character.codePointAt(0) ?? 0;
  const inXml = code > 127 || character in MARKUP ? [`&#0?${code};`, `&#x${hex(code, 1)};`] : [];
  const forms = [
    literal,
    inJson.join(''),
    inUrl.join(''),
    ...afterBackslash,
    ...inXml,
    ...(MARKUP[character] ?? []),
  ];
  return `(?:${forms.join('|')})`;
}

function hex(code: number, digits: number): string {
  const text = code.toString(16).padStart(digits, '0');
  return text.replaceAll(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
}

/** Looks for a selector's values in names and contents. With no values, everything has them. */
export class Mentions {
  /** There are no values. */
  readonly areEverywhere: boolean;
  /** The values are spelled alike in UTF-8 and in the older encodings. */
  readonly areAscii: boolean;
  /** The values in a script with no spaces, where nothing tells a mention from part of a longer word. */
  readonly unspaced: string[];
  readonly #pattern: RegExp | undefined;
  readonly #overlap: number;

  constructor(terms: readonly SelectorTerm[]) {
    this.areEverywhere = terms.length === 0;
    this.areAscii = terms.every(([, value]) => /^\p{ASCII}*$/u.test(value));
    this.unspaced = formsOf(terms).filter((value) => UNSPACED_EDGE.test(value));
    this.#pattern = terms.length > 0 ? new RegExp(wholeWords(terms, '\\p{L}\\p{N}'), 'gu') : undefined;
    const longest = formsOf(terms).reduce((most, value) => Math.max(most, value.length), 0);
    this.#overlap = longest * LONGEST_ESCAPE + LOOKBEHIND;
  }

  areIn(text: string): boolean {
    return this.#endOfFirst(text, 0) !== undefined;
  }

  /** Reads to the end, one chunk at a time. */
  async areInChunks(chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<boolean> {
    const decoder = new TextDecoder();
    let text = '';
    let from = 0;
    let isFound = false;
    for await (const chunk of chunks) {
      if (isFound) continue;
      text += decoder.decode(chunk, { stream: true });
      // A match at the very end may be the start of a longer word.
      isFound = (this.#endOfFirst(text, from) ?? Infinity) < text.length;
      if (text.length > this.#overlap) [text, from] = [text.slice(-this.#overlap), LOOKBEHIND];
    }
    return isFound || this.#endOfFirst(text, from) !== undefined;
  }

  #endOfFirst(text: string, from: number): number | undefined {
    if (!this.#pattern) return 0;
    this.#pattern.lastIndex = from;
    return this.#pattern.test(text) ? this.#pattern.lastIndex : undefined;
  }
}
