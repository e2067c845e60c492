import type { Paging } from '../../config/tools.ts';
import { isRecord, scalarText, valueAt } from '../../data.ts';
import { CutShort } from './source.ts';

/** How services commonly say that there is another page, or how many records there are in all. */
const SAYS_MORE =
  /^(has|is)?(more|truncated|next(page)?(cursor|token|url|uri|link|offset)?|continuationtoken)$/;
const SAYS_TOTAL = /^(total(count|items|results|records|size)?|count)$/;
const ENVELOPES = /^(meta(data)?|links|pag(ing|ination|einfo)|responsemetadata)$/;

/** One answer of a listing. */
export interface Page {
  url: URL;
  body: unknown;
  /** Its `Link` header. */
  link: string | null;
  records: readonly unknown[];
  /** How many pages and records have been read, these included. */
  read: { pages: number; records: number };
}

export function firstPage(url: URL, paging: Paging | undefined): URL {
  return paging && 'counts' in paging ? withParam(url, paging.param, startOf(paging)) : url;
}

/**
 * The address of the page after this one. Nothing if this was the last.
 * @throws CutShort where the service has more, and there is no way to ask for it.
 */
export function nextPage(page: Page, paging: Paging | undefined): URL | undefined {
  const more = paging?.more === undefined ? undefined : valueAt(page.body, paging.more);
  if (paging?.more !== undefined && typeof more !== 'boolean')
    throw new CutShort(`An answer has neither true nor false at "${paging.more}". Check \`paging.more\`.`);
  if (more === false) return undefined;

  const next =
    following(page, paging) ?? linkIn(page, /<([^>]*)>[^,<]*;\s*rel="?next\b/i.exec(page.link ?? '')?.[1]);
  // The headers may hold a key, which is for this service alone.
  if (next && next.origin !== page.url.origin) throw new CutShort('Its next page is on another host.');
  const isEnd = paging !== undefined && page.records.length === 0;
  const hint = next || isEnd ? undefined : hintOfMore(page.body, page.read.records);
  if (hint ?? (more && !next))
    throw new CutShort(
      `Its "${hint ?? paging?.more}" says that there are more. Give \`paging\` the way to them.`,
    );
  return next;
}

/** The key by which an answer shows that it is not the last, if it has one. */
export function hintOfMore(body: unknown, recordsRead: number): string | undefined {
  for (const [key, value] of Object.entries(isRecord(body) ? body : {})) {
    const word = key.toLowerCase().replaceAll(/[^a-z]|^@odata/g, '');
    if (SAYS_MORE.test(word) && value) return word;
    if (SAYS_TOTAL.test(word) && Number(value) > recordsRead) return word;
    const inner = ENVELOPES.test(word) ? hintOfMore(value, recordsRead) : undefined;
    if (inner) return inner;
  }
  return undefined;
}

function following(page: Page, paging: Paging | undefined): URL | undefined {
  const { url, body, records, read } = page;
  if (!paging) return undefined;
  if ('link' in paging) return linkIn(page, scalarText(valueAt(body, paging.link)));
  if ('cursor' in paging) {
    const cursor = scalarText(valueAt(body, paging.cursor));
    return cursor ? withParam(url, paging.param, cursor) : undefined;
  }
  if (records.length === 0) return undefined;
  if ('counts' in paging) return withParam(url, paging.param, startOf(paging) + read[paging.counts]);
  const last = scalarText(valueAt(records.at(-1), paging.last));
  if (last === undefined) throw new CutShort(`A record has no "${paging.last}". Check \`paging.last\`.`);
  return withParam(url, paging.param, last);
}

function startOf({ counts, from }: Extract<Paging, { counts: string }>): number {
  return from ?? (counts === 'pages' ? 1 : 0);
}

function linkIn({ url }: Page, link: string | undefined): URL | undefined {
  if (!link) return undefined;
  if (!URL.canParse(link, url.href)) throw new CutShort('The link to its next page is no address.');
  return new URL(link, url);
}

function withParam(url: URL, name: string, value: string | number): URL {
  const next = new URL(url);
  next.searchParams.set(name, String(value));
  return next;
}
