import { setImmediate as nextTurn } from 'node:timers/promises';
import { decodeText } from '../../text.ts';
import { InputError } from '../../errors.ts';
import { isRecord } from '../../data.ts';
import { MAX_NESTING, NotJson, parseJson, TOO_DEEP } from '../../json.ts';
import { LISTS } from '../formats/otlp.ts';
import {
  checkHeadSize,
  type Encoding,
  type Level,
  type ItemRange,
  SLICE_BYTES,
  type Split,
} from './slices.ts';

const [QUOTE, BACKSLASH, COMMA, COLON] = Buffer.from('"\\,:');
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('[]{}');
const BLANK = new Set(Buffer.from(' \t\r\n\uFEFF'));

/** Some neighbouring items or members of a list or an object, without its brackets. */
interface Stretch {
  bytes: Buffer;
  /** It is a single one, larger than a slice. */
  isLarge: boolean;
}

/** OTLP/JSON. Bytes are only cut here: each of them still goes through the one parser. */
export const json: Encoding = { parse: (request) => parse(request), split };

function parse(bytes: Buffer, open = '', close = ''): unknown {
  const data = parseJson(open + decodeText(bytes) + close);
  if (data instanceof NotJson) throw new InputError(data.cause);
  return data;
}

async function split(message: Buffer, level: Level): Promise<Split> {
  const names: readonly string[] = LISTS[level];
  const whole: Split = { head: {}, listName: LISTS[level][0], runs: [] };
  let headBytes = 0;
  for (const { bytes, isLarge } of await stretchesOf(message, OPEN_OBJECT, CLOSE_OBJECT)) {
    const colon = isLarge ? bytes.subarray(0, SLICE_BYTES).indexOf(COLON ?? 0) : -1;
    const name = names.find((key) => bytes.toString('latin1', 0, colon).trim() === `"${key}"`);
    if (name) {
      const items = await stretchesOf(bytes.subarray(colon + 1), OPEN_LIST, CLOSE_LIST);
      whole.runs = whole.runs.concat(items.map(runOf));
      continue;
    }
    checkHeadSize((headBytes += bytes.length));
    const members = parse(bytes, '{', '}');
    for (const [key, value] of Object.entries(isRecord(members) ? members : {})) {
      if (names.includes(key)) whole.runs.push({ large: undefined, parse: () => value });
      else if (key !== '__proto__') whole.head[key] = value;
    }
  }
  return whole;
}

function runOf({ bytes, isLarge }: Stretch): ItemRange {
  return { large: isLarge ? bytes : undefined, parse: () => parse(bytes, '[', ']') };
}

/** Cuts a list or an object at its own commas, and lets the event loop turn after each slice. */
async function stretchesOf(
  padded: Buffer,
  open: number | undefined,
  close: number | undefined,
): Promise<Stretch[]> {
  const bytes = await trimmed(padded);
  if (bytes[0] !== open || bytes.at(-1) !== close)
    throw new InputError("not JSON of OTLP's shape, or cut short");
  const cutter = new Cutter(bytes.subarray(1, -1));
  while (cutter.advance()) await nextTurn();
  return cutter.stretches;
}

async function trimmed(bytes: Buffer): Promise<Buffer> {
  let [start, end] = [0, bytes.length];
  while (start < end && BLANK.has(bytes[start] ?? 0)) if (++start % SLICE_BYTES === 0) await nextTurn();
  while (end > start && BLANK.has(bytes[end - 1] ?? 0)) if (--end % SLICE_BYTES === 0) await nextTurn();
  return bytes.subarray(start, end);
}

class Cutter {
  readonly stretches: Stretch[] = [];
  readonly #bytes: Buffer;
  #at = 0;
  #depth = 0;
  #isInText = false;
  #stretchStart = 0;
  #itemStart = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  /** Reads one slice further, and says whether there is more. */
  advance(): boolean {
    const bytes = this.#bytes;
    const stop = Math.min(bytes.length, this.#at + SLICE_BYTES);
    let [at, depth, isInText] = [this.#at, this.#depth, this.#isInText];
    for (; at < stop; at++) {
      const byte = bytes[at];
      if (byte === QUOTE) isInText = !isInText;
      else if (isInText) at += byte === BACKSLASH ? 1 : 0;
      else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth--;
      else if (byte === COMMA && depth === 0) this.#endItem(at);
      else if ((byte === OPEN_LIST || byte === OPEN_OBJECT) && ++depth >= MAX_NESTING)
        throw new InputError(TOO_DEEP);
    }
    [this.#at, this.#depth, this.#isInText] = [at, depth, isInText];
    if (at < bytes.length) return true;
    if (depth !== 0 || isInText) throw new InputError('not JSON');
    this.#endItem(bytes.length);
    this.#cut(bytes.length, false);
    return false;
  }

  #endItem(end: number): void {
    if (end - this.#itemStart > SLICE_BYTES) {
      this.#cut(this.#itemStart - 1, false);
      this.#cut(end, true);
    } else if (end - this.#stretchStart > SLICE_BYTES) this.#cut(end, false);
    this.#itemStart = end + 1;
  }

  #cut(end: number, isLarge: boolean): void {
    if (end <= this.#stretchStart) return;
    this.stretches.push({ bytes: this.#bytes.subarray(this.#stretchStart, end), isLarge });
    this.#stretchStart = end + 1;
  }
}
