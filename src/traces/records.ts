import { StringDecoder } from 'node:string_decoder';
import { unreadable } from '../config/files.ts';
import { errorCode, InputError } from '../errors.ts';
import { NotJson, parseJson } from '../policy/json.ts';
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
}

/** The rest of a file cannot be read. What came before this line is sound. */
class CutOff extends InputError {
  readonly line: number;

  constructor(line: number, cause: string) {
    super(cause);
    this.line = line;
  }
}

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
  const { decodeRequest } = await import('./otlp/protobuf.ts');
  yield [{ line: 1, value: decodeRequest(Buffer.concat(parts)) }];
}

/** The lines that are not blank. Unlike `readline`, this gives up on a line that never ends. */
async function* linesOf({ head, chunks }: Bytes): AsyncGenerator<Line[]> {
  // Windows PowerShell's `>` writes UTF-16.
  const decoder = new StringDecoder(head[0] === 0xff && head[1] === 0xfe ? 'utf16le' : 'utf8');
  let line = 0;
  let rest = '';
  let endedInReturn = false;
  // `trim` also takes off a byte-order mark.
  const numbered = (texts: string[]): Line[] =>
    texts.map((text) => ({ line: ++line, text: text.trim() })).filter(({ text }) => text !== '');
  for await (const chunk of chunks) {
    let text = decoder.write(chunk);
    if (endedInReturn && text.startsWith('\n')) text = text.slice(1);
    endedInReturn = text.endsWith('\r');
    const texts = text.split(text.includes('\r') ? /\r\n?|\n/ : '\n');
    texts[0] = rest + texts[0];
    if (texts[0].length > MAX_RECORD_BYTES) throw new CutOff(line + 1, TOO_LARGE);
    rest = texts.pop() ?? '';
    yield numbered(texts);
  }
  yield numbered([rest + decoder.end()]);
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
function splitAtSeam({ line, text }: Line): Line[] {
  return (/^[\]}][[{]$/.test(text) ? text.split('') : [text]).map((part) => ({ line, text: part }));
}

function recordOf({ line, text }: Line): FileRecord {
  const value = parseJson(text);
  return { line, value: value instanceof NotJson ? new InputError(value.cause) : value };
}

function documentRecords(lines: readonly Line[]): FileRecord[] {
  const value = parseJson(lines.map(({ text }) => text).join('\n'));
  if (!(value instanceof NotJson)) return [{ line: lines[0]?.line ?? 1, value }];
  // JSON lines, after all, whose first line happens to be cut off at a comma or a bracket.
  if (lines.slice(1, 3).some(({ text }) => /^\{.+\}$/.test(text))) return lines.map(recordOf);
  return [{ line: lines[value.linesBefore ?? 0]?.line ?? 1, value: new InputError(value.cause) }];
}
