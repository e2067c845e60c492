import { unreadable } from '../config/files.ts';
import { decodeText } from '../text.ts';
import { errorCode, InputError } from '../errors.ts';
import { NotJson, parseJson } from '../json.ts';
import { type Bytes, openBytes } from './file-bytes.ts';
import { MAX_RECORD_BYTES } from './limits.ts';

/** One JSON value of a file, or the `InputError` that says why a line holds none. */
export interface FileRecord {
  line: number;
  value: unknown;
}

interface Line {
  line: number;
  text: string;
  /** Why the line has no text. */
  fault?: InputError;
}

/** The rest of a file cannot be read. What came before this line is sound. */
class CutOff extends InputError {
  readonly line: number;

  constructor(line: number, cause: string) {
    super(cause);
    this.line = line;
  }
}

const LINE_FEED = 0x0a;
const RETURN = 0x0d;
const TOO_LARGE =
  'larger than the limit of 64 MiB for one record. Export one trace a line, or split the file';

/** The records of a trace file, some at a time: JSON lines, JSON documents or OTLP protobuf, gzipped or not. */
export async function* recordsOf(path: string): AsyncGenerator<FileRecord[]> {
  let line = 0;
  try {
    const bytes = await openBytes(path);
    for await (const records of isProtobuf(bytes.head)
      ? protobufRecords(bytes)
      : jsonRecords(linesOf(bytes))) {
      line = records.at(-1)?.line ?? line;
      yield records;
    }
  } catch (error) {
    const code = errorCode(error);
    if (code?.startsWith('Z_'))
      yield [{ line: line + 1, value: new InputError('the gzip data is damaged or cut short') }];
    else if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA')
      yield [{ line: line + 1, value: new InputError('not valid UTF-16 text, at or after this line') }];
    else if (error instanceof InputError)
      yield [{ line: error instanceof CutOff ? error.line : 1, value: error }];
    else throw code ? unreadable(path, error) : error;
  }
}

// A request begins with the tag 0x0a, as a blank line does. Its next tag, 0x12, is in no JSON text.
function isProtobuf(head: Buffer): boolean {
  return head[0] === 0x0a && head.includes(0x12);
}

async function* protobufRecords({ chunks }: Bytes): AsyncGenerator<FileRecord[]> {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > MAX_RECORD_BYTES) throw new CutOff(1, TOO_LARGE);
    parts.push(chunk);
  }
  const { protobuf } = await import('./otlp/protobuf.ts');
  yield [{ line: 1, value: protobuf.parse(Buffer.concat(parts)) }];
}

/** The lines that are not blank. Unlike `readline`, this gives up on a line that never ends. */
async function* linesOf({ chunks }: Bytes): AsyncGenerator<Line[]> {
  let line = 0;
  let rest: Buffer[] = [];
  let restBytes = 0;
  let endedInReturn = false;
  for await (const chunk of chunks) {
    const lines: Line[] = [];
    let start: number = endedInReturn && chunk[0] === LINE_FEED ? 1 : 0;
    for (const end of lineEndsIn(chunk)) {
      if (end < start) continue;
      if (restBytes + end - start > MAX_RECORD_BYTES) throw new CutOff(line + 1, TOO_LARGE);
      const bytes = chunk.subarray(start, end);
      lines.push(lineOf(++line, restBytes > 0 ? Buffer.concat([...rest, bytes]) : bytes));
      if (restBytes > 0) [rest, restBytes] = [[], 0];
      start = end + (chunk[end] === RETURN && chunk[end + 1] === LINE_FEED ? 2 : 1);
    }
    endedInReturn = chunk.at(-1) === RETURN;
    if (start < chunk.length) rest.push(chunk.subarray(start));
    restBytes += chunk.length - start;
    if (restBytes > MAX_RECORD_BYTES) throw new CutOff(line + 1, TOO_LARGE);
    yield lines.filter(isFilled);
  }
  yield [lineOf(line + 1, Buffer.concat(rest))].filter(isFilled);
}

function lineEndsIn(chunk: Buffer): number[] {
  const ends: number[] = [];
  for (const byte of [LINE_FEED, RETURN])
    for (let at = chunk.indexOf(byte); at >= 0; at = chunk.indexOf(byte, at + 1)) ends.push(at);
  return ends.toSorted((a, b) => a - b);
}

/** Each line is decoded alone, so that a stray byte costs one line. */
function lineOf(line: number, bytes: Buffer): Line {
  try {
    return { line, text: decodeText(bytes).trim() };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { line, text: '', fault: error };
  }
}

function isFilled({ text, fault }: Line): boolean {
  return text !== '' || fault !== undefined;
}

/** A file whose first line opens a value and does not close it holds documents. Any other has a record a line. */
async function* jsonRecords(batches: AsyncIterable<Line[]>): AsyncGenerator<FileRecord[]> {
  const document: Line[] = [];
  let isDocument: boolean | undefined;
  let size = 0;
  for await (const lines of batches) {
    if (lines[0]) isDocument ??= /^[[{]/.test(lines[0].text) && /[[{,]$/.test(lines[0].text);
    if (!isDocument) {
      yield lines.map(recordOf);
      continue;
    }
    for (const line of lines.flatMap(splitAtSeam)) {
      // Inside one document, a comma would stand between the two.
      if (/^[[{]/.test(line.text) && /[\]}]$/.test(document.at(-1)?.text ?? '')) {
        yield documentRecords(document.splice(0));
        size = 0;
      }
      document.push(line);
      size += line.text.length;
    }
    if (size > MAX_RECORD_BYTES) throw new CutOff(document[0]?.line ?? 1, TOO_LARGE);
  }
  if (isDocument) yield documentRecords(document);
}

/** `cat` joins documents that have no final line end as `}{`. */
function splitAtSeam(whole: Line): Line[] {
  return /^[\]}][[{]$/.test(whole.text)
    ? whole.text.split('').map((text) => ({ line: whole.line, text }))
    : [whole];
}

function recordOf({ line, text, fault }: Line): FileRecord {
  if (fault) return { line, value: fault };
  const value = parseJson(text);
  return { line, value: value instanceof NotJson ? new InputError(value.cause) : value };
}

function documentRecords(lines: readonly Line[]): FileRecord[] {
  const undecoded = lines.find(({ fault }) => fault);
  const value = undecoded ? new NotJson('') : parseJson(lines.map(({ text }) => text).join('\n'));
  if (!(value instanceof NotJson)) return [{ line: lines[0]?.line ?? 1, value }];
  // JSON lines, after all, whose first line happens to be cut off at a comma or a bracket.
  if (lines.slice(1, 3).some(({ text }) => /^\{.+\}$/.test(text))) return lines.map(recordOf);
  if (undecoded) return [recordOf(undecoded)];
  return [{ line: lines[value.linesBefore ?? 0]?.line ?? 1, value: new InputError(value.cause) }];
}
