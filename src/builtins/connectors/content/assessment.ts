import type { Readable } from 'node:stream';
import type { Selector, Survey } from '../../../plugin/kinds.ts';
import type { Mentions } from '../mentions.ts';
import { MAX_BYTES, TOO_LARGE, UnsearchableError, unwrap, ZIP } from './bytes.ts';
import { tracesMentioning } from './event-rows.ts';
import { countRows, type RowFilter } from './line-files.ts';
import { formatByHead, formatByName, type LineFormat } from './rows.ts';
import { reading, search } from './search.ts';

/** A file in a folder, or a version of an object. */
export interface StoredFile {
  /** From the top of the store. */
  path: string;
  size: number;
  /** When the first and the last of what it holds may have been written. */
  begunAt: number;
  changedAt: number;
  /** Throws UnsearchableError if it is there and cannot be read. */
  open(): Promise<Readable>;
}

/** What a purge is to do with one file. It can both lose rows and be partly unsearched. */
export interface FileAssessment {
  removal?: {
    records: number;
    /** Without it, the file goes whole. */
    rows?: RowFilter;
    /** It goes whole only because every row in this many bytes matches. */
    whileSize?: number;
  };
  blindness?: string | undefined;
}

export const WHOLE: FileAssessment = { removal: { records: 1 } };

/**
 * A row has no time of its own, so it may have been written whenever its file was. With a value, the matching rows
 * of any file that overlaps the window go. A window alone takes a line file only if all of it lies within.
 */
export async function assessFile(
  file: StoredFile,
  selector: Selector,
  mentions: Mentions,
): Promise<FileAssessment> {
  const { path, begunAt, changedAt } = file;
  if (changedAt < selector.since || begunAt > selector.until) return {};
  try {
    if (!mentions.areEverywhere) return mentions.areIn(path) ? WHOLE : await byContent(file, mentions);
    const isWithin = begunAt >= selector.since && changedAt <= selector.until;
    if (isWithin || !(await lineFormatOf(file))) return WHOLE;
    return { blindness: 'its rows have no times, and some may have been written outside the window' };
  } catch (error) {
    if (error instanceof UnsearchableError) return { blindness: error.message };
    throw error;
  }
}

export function surveyOf(verdicts: readonly (FileAssessment & { name: string })[]): Survey {
  const sorted = verdicts.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  return {
    matches: sorted.flatMap(({ name, removal }) =>
      removal ? { name, records: removal.records, isWhole: !removal.rows } : [],
    ),
    unsearched: sorted.flatMap(({ name, blindness }) => (blindness ? { name, cause: blindness } : [])),
  };
}

export async function lineFormatOf(file: StoredFile): Promise<LineFormat | undefined> {
  const { head, wrap } = await reading(await file.open(), unwrap);
  return wrap && !ZIP.test(head) ? (formatByName(file.path) ?? formatByHead(head)) : undefined;
}

async function byContent(file: StoredFile, mentions: Mentions): Promise<FileAssessment> {
  if (file.size > MAX_BYTES) return { blindness: TOO_LARGE };
  const { isMentioned, isInBinary, blindness } = await reading(await file.open(), (chunks) =>
    search(file.path, chunks, mentions),
  );
  // Three letters turn up by chance in a few megabytes of any photograph, which is no ground to delete it.
  if (!isMentioned) return { blindness: isInBinary ? `${blindness}, and its bytes hold a value` : blindness };
  const format = await lineFormatOf(file);
  if (!format) return WHOLE;
  const traces =
    format === 'table'
      ? undefined
      : await reading(await file.open(), (chunks) => tracesMentioning(chunks, mentions));
  const rows = { format, mentions, traces };
  const { matching, hasOthers } = await reading(await file.open(), (chunks) => countRows(chunks, rows));
  if (matching === 0) return { blindness };
  // An emptied log stays, since a program may have it open.
  return format === 'table' && !hasOthers
    ? { removal: { records: matching, whileSize: file.size } }
    : { removal: { records: matching, rows }, blindness };
}
