// A service's own list, read page by page.
import { originOf, readHeaders } from '../../config/requests.ts';
import type { Records } from '../../config/tools.ts';
import { isRecord, jsonOrText, valueAt } from '../../data.ts';
import { sha256 } from '../../digest.ts';
import { isExplained } from '../../errors.ts';
import { call, PASSING_FAULTS } from '../../plugin/http.ts';
import { waitUntil } from '../../plugin/retries.ts';
import type { Window } from '../../store/traces.ts';
import { expand } from '../../template.ts';
import { UNIT_MS } from '../../time.ts';
import { firstPage, nextPage } from './paging.ts';
import { CutShort, type RawRecord, type RecordSource } from './source.ts';

const MAX_PAGES = 50_000;
const PAGE_TIMEOUT_MS = 60 * UNIT_MS.s;
const LONGEST_RETRY_AFTER_MS = 2 * UNIT_MS.m;
/** Services cap a page at a round number, often without saying so. */
const PAGE_SIZES = ['limit', 'per_page', 'page_size', 'pageSize', 'count', 'maxResults'];

export async function* listing(
  { url, headers, list, paging, perSecond }: Records & { url: string },
  period: Window,
  root: string,
): RecordSource {
  const who = originOf(url);
  const read = { pages: 0, records: 0 };
  const seen = new Set<string>();
  const first = expand(url, boundsOf(period));
  if (!URL.canParse(first)) throw new CutShort('`records.url` is no address.');
  try {
    for (let next: URL | undefined = firstPage(new URL(first), paging), dueAt = 0; next;) {
      await waitUntil(dueAt);
      dueAt = Date.now() + UNIT_MS.s / perSecond;
      const answer = await call(who, next.href, {
        headers: readHeaders(headers, root),
        timeoutMs: PAGE_TIMEOUT_MS,
        retryOn: PASSING_FAULTS,
        patienceMs: LONGEST_RETRY_AFTER_MS,
      });
      const body = jsonOrText(answer.text);
      const records = listIn(body, list);
      const mark = sha256(records.length > 0 ? JSON.stringify(records) : next.href);
      if (seen.size === seen.add(mark).size) throw new CutShort('It gave one page twice. Check `paging`.');
      if (++read.pages > MAX_PAGES) throw new CutShort(`It has more than ${MAX_PAGES} pages.`);
      yield rawRecords(records, read.records);
      read.records += records.length;

      const page = { url: next, body, link: answer.headers.get('link'), records, read };
      const isFull = PAGE_SIZES.some((name) => page.url.searchParams.get(name) === String(records.length));
      next = nextPage(page, paging);
      if (isFull && !paging && !next && read.pages === 1 && valueAt(body, 'has_more') !== false)
        throw new CutShort('Its one page is full, so there may be more. Give `paging` the way to them.');
    }
  } catch (error) {
    throw isExplained(error) ? new CutShort(error.message) : error;
  }
}

export function rawRecords(records: readonly unknown[], before: number): RawRecord[] {
  return records.map((record, index) => ({
    get: (name) => (isRecord(record) && Object.hasOwn(record, name) ? record[name] : valueAt(record, name)),
    place: `record ${before + index + 1}`,
  }));
}

function listIn(body: unknown, path: string | undefined): unknown[] {
  const list = path === undefined ? body : valueAt(body, path);
  if (Array.isArray(list) && list.every(isRecord)) return list;
  throw new CutShort(
    typeof body === 'string'
      ? 'An answer is not JSON, or stops short.'
      : `An answer has no list of records${path === undefined ? '' : ` at "${path}"`}. Check \`list\`.`,
  );
}

/** Whole seconds are rounded outwards. */
function boundsOf({ since, until }: Window): Record<string, string> {
  return {
    since: new Date(since).toISOString(),
    until: new Date(until).toISOString(),
    'since.ms': String(since),
    'until.ms': String(until),
    'since.seconds': String(Math.floor(since / UNIT_MS.s)),
    'until.seconds': String(Math.ceil(until / UNIT_MS.s)),
  };
}
