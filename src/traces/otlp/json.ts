import { setImmediate as nextTurn } from 'node:timers/promises';
import { decodeText } from '../../text.ts';
import { InputError } from '../../errors.ts';
import { isRecord } from '../../data.ts';
import { MAX_NESTING, NotJson, parseJson, TOO_DEEP } from '../../json.ts';
import { LISTS } from '../formats/otlp.ts';
import type { Body } from './body.ts';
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
  body: Body;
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

async function split(message: Body, level: Level): Promise<Split> {
  const names: readonly string[] = LISTS[level];
  const whole: Split = { head: {}, listName: LISTS[level][0], runs: [] };
  let headBytes = 0;
  for (const { body, isLarge } of await stretchesOf(message, OPEN_OBJECT, CLOSE_OBJECT)) {
    const start = body.read(0, SLICE_BYTES);
    const colon = isLarge ? start.indexOf(COLON ?? 0) : -1;
    const name = names.find((key) => start.toString('latin1', 0, colon).trim() === `"${key}"`);
    if (name) {
      const items = await stretchesOf(body.part(colon + 1), OPEN_LIST, CLOSE_LIST);
      whole.runs = whole.runs.concat(items.map(runOf));
      continue;
    }
    checkHeadSize((headBytes += body.length));
    const members = parse(body.read(), '{', '}');
    for (const [key, value] of Object.entries(isRecord(members) ? members : {})) {
      if (names.includes(key)) whole.runs.push({ large: undefined, parse: () => value });
      else if (key !== '__proto__') whole.head[key] = value;
    }
  }
  return whole;
}

function runOf({ body, isLarge }: Stretch): ItemRange {
  return { large: isLarge ? body : undefined, parse: () => parse(body.read(), '[', ']') };
}

/** Cuts a list or an object at its own commas, and lets the event loop turn after each slice. */
async function stretchesOf(
  padded: Body,
  open: number | undefined,
  close: number | undefined,
): Promise<Stretch[]> {
  const body = await trimmed(padded);
  if (body.length < 2 || body.read(0, 1)[0] !== open || body.read(body.length - 1)[0] !== close)
    throw new InputError("not JSON of OTLP's shape, or cut short");
  const cutter = new Cutter(body.part(1, body.length - 1));
  while (cutter.advance()) await nextTurn();
  return cutter.stretches;
}

async function trimmed(body: Body): Promise<Body> {
  let [start, end] = [0, body.length];
  for (let first = -1; first < 0 && start < end; await nextTurn()) {
    const bytes = body.read(start, start + SLICE_BYTES);
    first = bytes.findIndex(isContent);
    start += first < 0 ? bytes.length : first;
  }
  for (let last = -1; last < 0 && start < end; await nextTurn()) {
    const bytes = body.read(Math.max(start, end - SLICE_BYTES), end);
    last = bytes.findLastIndex(isContent);
    end -= bytes.length - 1 - last;
  }
  return body.part(start, end);
}

function isContent(byte: number): boolean {
  return !BLANK.has(byte);
}

class Cutter {
  readonly stretches: Stretch[] = [];
  readonly #body: Body;
  #at = 0;
  #depth = 0;
  #isInText = false;
  #stretchStart = 0;
  #itemStart = 0;

  constructor(body: Body) {
    this.#body = body;
  }

  /** Reads one slice further, and says whether there is more. */
  advance(): boolean {
    const [{ length }, from] = [this.#body, this.#at];
    const bytes = this.#body.read(from, from + SLICE_BYTES);
    let [at, depth, isInText] = [0, this.#depth, this.#isInText];
    for (; at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte === QUOTE) isInText = !isInText;
      else if (isInText) at += byte === BACKSLASH ? 1 : 0;
      else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth--;
      else if (byte === COMMA && depth === 0) this.#endItem(from + at);
      else if ((byte === OPEN_LIST || byte === OPEN_OBJECT) && ++depth >= MAX_NESTING)
        throw new InputError(TOO_DEEP);
    }
    [this.#at, this.#depth, this.#isInText] = [from + at, depth, isInText];
    if (this.#at < length) return true;
    if (depth !== 0 || isInText) throw new InputError('not JSON');
    this.#endItem(length);
    this.#cut(length, false);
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
    this.stretches.push({ body: this.#body.part(this.#stretchStart, end), isLarge });
    this.#stretchStart = end + 1;
  }
}
