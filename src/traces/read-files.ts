import { shownPath } from '../config/files.ts';
import { isRecord } from '../data.ts';
import { InputError } from '../errors.ts';
import type { Found, Reader } from './formats/format.ts';
import { FORMATS } from './formats/index.ts';
import { unknownFormat } from './formats/unknown.ts';
import { Unplaced } from './formats/unplaced.ts';
import { type FileRecord, recordsOf } from './records.ts';

const MAX_LISTED_BAD_LINES = 1000;
/** A file that is no trace file is refused after this many lines, however long it is. */
const MAX_LINES_BEFORE_A_TRACE = 1000;
const KNOWN_FORMATS = `Known: ${FORMATS.map(({ name }) => name).join(', ')}; as JSON or JSON lines, or OTLP as protobuf.`;

/** What one record held, and where. */
export interface ReadRecord {
  file: string;
  /** Absent for a span that is spread over several lines. */
  line: number | undefined;
  found: Found[];
}

/** The lines that were left out: how many, and the first thousand. */
export class BadLines {
  readonly listed: { file: string; line: number | undefined; cause: string }[] = [];
  count = 0;

  add(record: ReadRecord, error: InputError): void {
    const line = (error instanceof Unplaced ? error.place.line : undefined) ?? record.line;
    if (++this.count <= MAX_LISTED_BAD_LINES)
      this.listed.push({ file: record.file, line, cause: error.message });
  }
}

/**
 * Reads trace files of any known format, a few records at a time.
 * Among several files, one that holds no trace counts as one bad line.
 * @throws InputError for a file that cannot be opened, or if no file holds a trace.
 */
export async function* readFiles(paths: readonly string[]): AsyncGenerator<ReadRecord[]> {
  const readers = FORMATS.map((format) => ({ format, reader: format.reader() }));
  const readerOf = (value: unknown): Reader | undefined =>
    readers.find(({ format }) => format.recognizes(value))?.reader;

  const refusals: string[] = [];
  for (const path of paths) {
    const file = shownPath(path);
    const used = new Set<Reader>();
    const lose = (error: InputError, line: number): Found[] => {
      const marks = [...used].flatMap((reader) => reader.lost?.(line) ?? []);
      return marks.length > 0 ? marks.map(({ place }) => new Unplaced(error.message, place)) : [error];
    };
    const read = (value: unknown, line: number): Found[] => {
      if (value instanceof InputError) return lose(value, line);
      const reader = readerOf(value) ?? [...used].find((known) => known.claims?.(value));
      if (reader) {
        used.add(reader);
        return reader.read(value, line);
      }
      return Array.isArray(value)
        ? value.flatMap((item) => read(item, line))
        : lose(unknownFormat(value), line);
    };

    // Held back until the file has shown a trace, so that a file of another kind gets one message.
    let held: ReadRecord[] = [];
    let first: FileRecord | undefined;
    for await (const records of recordsOf(path)) {
      // A broken first line is not why the records after it are refused.
      if (!first || !isObject(first)) first = records.find(isObject) ?? first ?? records[0];
      const isHopeless = (): boolean => used.size === 0 && held.length >= MAX_LINES_BEFORE_A_TRACE;
      for (const { line, value } of records) {
        held.push({ file, line, found: read(value, line) });
        if (isHopeless()) break;
      }
      if (isHopeless()) break;
      if (used.size === 0) continue;
      yield held;
      held = [];
    }
    if (used.size > 0) {
      yield [...used].map((reader) => ({ file, line: undefined, found: reader.endFile?.() ?? [] }));
      continue;
    }
    const cause = whyNoTraces(first);
    refusals.push(`${first ? `${file}:${first.line}` : file}: ${cause}`);
    yield [{ file, line: first?.line, found: [new InputError(`${cause} ${KNOWN_FORMATS}`)] }];
  }
  if (refusals.length === paths.length) throw new InputError(`${refusals.join('\n')} ${KNOWN_FORMATS}`);
  const file = paths.map(shownPath).join(', ');
  yield readers.map(({ reader }) => ({ file, line: undefined, found: reader.end?.() ?? [] }));
}

function isObject({ value }: FileRecord): boolean {
  return isRecord(value) && !(value instanceof InputError);
}

function whyNoTraces(first: FileRecord | undefined): string {
  if (!first) return 'the file is empty.';
  const { message } =
    first.value instanceof InputError ? first.value : unknownFormat([first.value].flat()[0]);
  return `${message}. The file holds no trace that can be read.`;
}
