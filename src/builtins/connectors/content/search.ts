import type { Readable } from 'node:stream';
import type { Mentions } from '../mentions.ts';
import { type Chunks, opaqueFormat, TextCheck, UnsearchableError, unwrap, ZIP } from './bytes.ts';
import { HiddenMentions } from './hidden-mentions.ts';
import { formatByName } from './rows.ts';
import { entriesOf } from './zip.ts';

const MAX_NESTED_ZIPS = 2;

/** What a search of some bytes showed. */
export interface ScanResult {
  /** A value stands in text. */
  isMentioned: boolean;
  /** A value stands among bytes that are not text, which for a short one may be chance. */
  isInBinary?: boolean;
  /** Why a value may be there unseen. */
  blindness?: string | undefined;
}

/** Searches a file or a value, and all that is packed in it. */
export async function search(
  name: string,
  source: Chunks,
  mentions: Mentions,
  depth = 0,
): Promise<ScanResult> {
  try {
    const { head, chunks } = await unwrap(source);
    if (ZIP.test(head) && depth < MAX_NESTED_ZIPS) return await searchZip(chunks, mentions, depth);
    const check = new TextCheck();
    const hidden = new HiddenMentions(mentions);
    const isFound = await mentions.areInChunks(hidden.watch(check.watch(chunks)));
    const format = opaqueFormat(head);
    // Only a name can tell a few bytes of Windows-1252 from a few compressed ones.
    const isNamedAsText = formatByName(name) !== undefined || /\.txt$/i.test(name);
    if (format || check.kind === 'binary' || (check.kind !== 'utf-8' && !isNamedAsText))
      return { isMentioned: false, isInBinary: isFound, blindness: `it is ${format ?? 'not text'}` };
    const isBlind = check.kind === '8-bit' && !mentions.areAscii;
    // What is hidden beside a plain mention shows when the file is read back, if it has not gone with that.
    const unseen = isFound ? undefined : hidden.found;
    return {
      isMentioned: isFound,
      blindness: isBlind ? 'it is not UTF-8, and a value is not ASCII' : unseen,
    };
  } catch (error) {
    if (error instanceof UnsearchableError) return { isMentioned: false, blindness: error.message };
    throw error;
  }
}

/** Lends out a stream, and closes it however much was read. */
export async function reading<T>(stream: Readable, use: (chunks: Chunks) => Promise<T>): Promise<T> {
  try {
    return await use(stream);
  } finally {
    stream.destroy();
  }
}

async function searchZip(chunks: Chunks, mentions: Mentions, depth: number): Promise<ScanResult> {
  let blindness: string | undefined;
  for await (const { name, chunks: entry } of entriesOf(chunks)) {
    const inner = await search(name, entry, mentions, depth + 1);
    if (inner.isMentioned || mentions.areIn(name)) return { isMentioned: true };
    blindness ??= inner.blindness?.replace(/^it /, 'a file in it ');
  }
  return { isMentioned: false, blindness };
}
