import { jsonOrText } from '../../../data.ts';
import type { Mentions } from '../mentions.ts';
import { type Chunks, UnsearchableError, unwrap } from './bytes.ts';
import { isEventOf } from './event-rows.ts';
import { BYTE_ORDER_MARK, isHeader, type LineFormat, rowsOf, textOf } from './rows.ts';

/** Which rows of a line file are to go. */
export interface RowFilter {
  format: LineFormat;
  mentions: Mentions;
  /** Firebreak's events of these traces go too. */
  traces?: ReadonlySet<string> | undefined;
}

/** A stretch of a file: one row that is to go, or rows that stay. */
interface Stretch {
  bytes: Buffer;
  isMatch: boolean;
}

/** All the bytes, in order. Throws UnsearchableError where taking out the matching rows would leave the leak. */
export async function* stretchesOf(
  chunks: Chunks,
  { format, mentions, traces }: RowFilter,
): AsyncGenerator<Stretch> {
  const stretch = (text: string, isMatch: boolean): Stretch => ({
    bytes: Buffer.from(text, 'latin1'),
    isMatch,
  });
  const isMatch = (row: string): boolean =>
    mentions.areIn(textOf(row)) || (traces !== undefined && isEventOf(traces, row));
  let isStart = true;
  for await (const rows of rowsOf(chunks, format)) {
    let kept = '';
    if (isStart) {
      const [first = '', second = ''] = rows;
      if (format === 'table' && isMatch(first) && isHeader(first, second))
        throw new UnsearchableError('its header has a value, so a whole column may be theirs');
      if (first.startsWith(BYTE_ORDER_MARK))
        [kept, rows[0]] = [BYTE_ORDER_MARK, first.slice(BYTE_ORDER_MARK.length)];
      isStart = false;
    }
    for (const row of rows) {
      if (!isMatch(row)) {
        kept += row;
        continue;
      }
      if (format === 'json-lines' && /^\s/.test(row) && typeof jsonOrText(row) === 'string')
        throw new UnsearchableError('it has a value in a record that spans several lines');
      if (kept) yield stretch(kept, false);
      kept = '';
      yield stretch(row, true);
    }
    if (kept) yield stretch(kept, false);
  }
}

export async function countRows(
  source: Chunks,
  filter: RowFilter,
): Promise<{ matching: number; hasOthers: boolean }> {
  let [matching, hasOthers] = [0, false];
  for await (const { bytes, isMatch } of stretchesOf((await unwrap(source)).chunks, filter)) {
    if (isMatch) matching++;
    else hasOthers ||= bytes.toString().trim() !== '';
  }
  return { matching, hasOthers };
}

/** The same file less its matching rows, compressed and encoded as it was. */
export async function* withoutRows(source: Chunks, filter: RowFilter): Chunks {
  const { chunks, wrap } = await unwrap(source);
  if (!wrap) throw new UnsearchableError('it cannot be compressed again as it was');
  async function* kept(): Chunks {
    for await (const { bytes, isMatch } of stretchesOf(chunks, filter)) if (!isMatch) yield bytes;
  }
  yield* wrap(kept());
}
