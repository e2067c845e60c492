import { setImmediate } from 'node:timers/promises';
import { isRecord, jsonOrText } from '../../../data.ts';
import { type Chunks, UnsearchableError } from './bytes.ts';

// Text here is bytes read as Latin-1, which gives every byte back as it was, whatever the real encoding.

/** A `table` has a header, and line breaks inside quotes. In the others each line is a row. */
export type LineFormat = 'table' | 'json-lines' | 'log';

export const BYTE_ORDER_MARK = '\xef\xbb\xbf';
const MAX_ROW_BYTES = 16 * 2 ** 20;
const BATCH_BYTES = 2 ** 16;

/** Allows for what rotation and compression add, as in `app.log.2.gz` and `app.log-20260101`. */
const named = (endings: string): RegExp =>
  new RegExp(`(?:${endings})(?:[._-]\\d[\\dT_:.-]*)?(?:\\.(?:gz|gzip|bak|old))?$`, 'i');
const FORMATS: [RegExp, LineFormat][] = [
  [named('\\.(?:csv|tsv|tab|psv)'), 'table'],
  [named('\\.(?:jsonl|ndjson|ldjson)'), 'json-lines'],
  [named('(?:^|[/._-])(?:sys)?log|\\.out|\\.err'), 'log'],
];

/** Any of the usual separators may be the file's, so none has to be guessed. */
const SEPARATOR = /[,;\t|]/;
const FIELD_START = /(?:^|[,;\t|]) *$/;
/** A quoted field as RFC 4180 has it, and as Spark and MySQL write it. */
const QUOTED_FIELDS = [
  /"[^"]*(?:""[^"]*)*" *(?=[,;\t|\r\n]|$)/y,
  /"[^"\\]*(?:\\[^][^"\\]*)*" *(?=[,;\t|\r\n]|$)/y,
];

/** A row as the UTF-8 that it most likely is. */
export function textOf(row: string): string {
  return Buffer.from(row, 'latin1').toString();
}

export function formatByName(name: string): LineFormat | undefined {
  return FORMATS.find(([pattern]) => pattern.test(name))?.[1];
}

/** Firehose, Athena and Excel write line formats under names that do not say so. */
export function formatByHead(head: string): LineFormat | undefined {
  const [first = '', second = ''] = head.replace(BYTE_ORDER_MARK, '').split(/\r?\n/, 2);
  if (isRecord(jsonOrText(first)) && second.startsWith('{')) return 'json-lines';
  const [columns = 0, next] = [first, second].map((line) => line.trimStart().split('\t').length);
  return columns > 1 && columns === next ? 'table' : undefined;
}

/** The rows with their line ends, a batch at a time. Joined, they are the bytes that were given. */
export async function* rowsOf(chunks: Chunks, format: LineFormat): AsyncGenerator<string[]> {
  let text = '';
  let stops: RegExp | undefined;

  /** Leaves `spare` bytes, since it takes the rest of a field to tell whether its quote is one. */
  async function* cut(spare: number): AsyncGenerator<string[]> {
    stops ??= stopsIn(text, format);
    let at = 0;
    while (at < text.length - spare) {
      const rows: string[] = [];
      for (const limit = Math.min(at + BATCH_BYTES, text.length - spare); at < limit;) {
        const end = endOfRow(text, at, stops);
        if (end - at >= MAX_ROW_BYTES) throw new UnsearchableError('it has a row of more than 16 MiB');
        rows.push(text.slice(at, end));
        at = end;
      }
      yield rows;
      await setImmediate();
    }
    text = text.slice(at);
  }

  for await (const chunk of chunks) {
    text += chunk.toString('latin1');
    if (text.length >= 2 * MAX_ROW_BYTES) yield* cut(MAX_ROW_BYTES);
  }
  yield* cut(0);
}

/** What may end a row. A lone carriage return does only where it ends the first, as old Mac programs write. */
function stopsIn(text: string, format: LineFormat): RegExp {
  if (format !== 'table') return text.includes('\n') ? /\n/g : /\r/g;
  const end = endOfRow(text, 0, /[\r\n"]/g);
  return /^\r+[^\r\n]/.test(text.slice(end - 1, end + 9)) ? /[\r"]/g : /[\n"]/g;
}

function endOfRow(text: string, start: number, stops: RegExp): number {
  const firstField = text.startsWith(BYTE_ORDER_MARK, start) ? start + BYTE_ORDER_MARK.length : start;
  stops.lastIndex = start;
  for (let stop = stops.exec(text); stop; stop = stops.exec(text)) {
    const { index } = stop;
    if (stop[0] !== '"') return index + 1;
    // A quote that does not open a well-formed field is only a character, and so swallows no other row.
    if (!FIELD_START.test(text.slice(Math.max(firstField, index - 64), index))) continue;
    const field = QUOTED_FIELDS.find((pattern) => Object.assign(pattern, { lastIndex: index }).test(text));
    if (field) stops.lastIndex = field.lastIndex;
  }
  return text.length;
}

/** Whether a table's first row names its columns: it has a word where the next has a number or a date. */
export function isHeader(first: string, second: string): boolean {
  const [above = [], below = []] = [first, second].map((row) =>
    row.replaceAll(/"([^"]*)"/g, (_, field: string) => field.split(SEPARATOR).join('')).split(SEPARATOR),
  );
  return (
    above.length === below.length &&
    above.some(
      (field, column) => /[a-z]/i.test(field) && /^\s*-?\d[\d.:TZ+ /-]*\s*$/.test(below[column] ?? ''),
    ) &&
    !above.some((field) => /^\s*-?\d[\d.]*\s*$/.test(field))
  );
}
