// A service's records as its dashboard exports them, or as a spreadsheet saves that: CSV, JSON or JSON Lines.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { CsvError, parse } from 'csv-parse/sync';
import { inBatches } from '../../batches.ts';
import type { Records } from '../../config/tools.ts';
import { isRecord, jsonOrText, valueAt } from '../../data.ts';
import { InputError } from '../../errors.ts';
import { declared } from '../../names.ts';
import { rawRecords } from './listing.ts';
import { hintOfMore } from './paging.ts';
import { CutShort, type RawRecord, type RecordSource } from './source.ts';

const DELIMITERS = [',', ';', '\t', '|'];
const MAX_TITLE_LINES = 50;
const TOTAL = /^(grand |sub)?totals?:?$/i;
const LINE_END = /\r\n|\r|\n/;

/** @param needed The names without which no record can be matched. */
export async function* exported(
  text: string,
  { list, columns }: Pick<Records, 'list' | 'columns'>,
  needed: readonly string[],
): RecordSource {
  const headingsOf = (name: string): string[] => [declared(columns, name) ?? name, name];
  const records = /^\s*(\[\s*[{\]]|\{\s*")/.test(text)
    ? rawRecords(jsonRecords(text, list), 0).map((record) => renamed(record, headingsOf))
    : csvRecords(text, needed, headingsOf);
  for (const some of inBatches(records)) {
    yield some;
    await nextTurn();
  }
}

type HeadingsOf = (name: string) => string[];

function renamed(record: RawRecord, headingsOf: HeadingsOf): RawRecord {
  const get = (name: string): unknown =>
    headingsOf(name)
      .map((heading) => record.get(heading))
      .find((value) => value !== undefined);
  return { get, place: record.place };
}

function jsonRecords(text: string, list: string | undefined): unknown[] {
  const whole = jsonOrText(text);
  const records = typeof whole === 'string' ? jsonLines(text) : listOf(whole, list);
  const stray = records.findIndex((record) => !isRecord(record));
  if (stray >= 0) throw new InputError(`record ${stray + 1} is not a JSON object.`);
  const hint = records[0] === whole ? undefined : hintOfMore(whole, records.length);
  if (hint) throw new CutShort(`Its "${hint}" says that there are more. Export them all.`);
  return records;
}

function listOf(whole: unknown, path: string | undefined): unknown[] {
  const named = path === undefined ? undefined : valueAt(whole, path);
  if (Array.isArray(named)) return named;
  if (!isRecord(whole)) return [whole].flat();
  const [only, ...others] = Object.values(whole).filter((value) => Array.isArray(value));
  if (others.length > 0)
    throw new InputError('it has several lists. Name the one of records in `records.list`.');
  // With no list, it is JSON Lines of one line.
  return only ?? [whole];
}

function jsonLines(text: string): unknown[] {
  return text.split(LINE_END).flatMap((line, index) => {
    const record = jsonOrText(line);
    if (line.trim() === '') return [];
    if (isRecord(record)) return [record];
    throw new InputError(
      index === 0
        ? 'it is not JSON, or stops short. Export it again.'
        : `line ${index + 1} is not a JSON object.`,
    );
  });
}

/** `Order ID` and `order_id` are one heading. */
function fold(heading: string): string {
  return heading
    .normalize('NFKC')
    .toLowerCase()
    .replaceAll(/[^\p{L}\p{N}]/gu, '');
}

function csvRecords(text: string, needed: readonly string[], headingsOf: HeadingsOf): RawRecord[] {
  const columnIn = (header: readonly string[], name: string): number | undefined =>
    headingsOf(name)
      .map((heading) => header.indexOf(fold(heading)))
      .find((index) => index >= 0);
  const { line, delimiter } = findHeader(text, needed, columnIn, headingsOf);
  const [first, ...rows] = parseRows(text, delimiter, line);
  const header = first?.cells.map(fold) ?? [];
  const columns = new Map<string, number>();
  function columnOf(name: string): number {
    const column = columns.get(name) ?? columnIn(header, name) ?? -1;
    if (!columns.has(name) && column >= 0 && header.lastIndexOf(header[column] ?? '') !== column)
      throw new InputError(`two columns are named "${name}". Rename one.`);
    columns.set(name, column);
    return column;
  }
  const width = Math.max(...needed.map(columnOf)) + 1;
  const isData = ({ cells }: Row): boolean => {
    const opening = cells.find(Boolean);
    return (
      opening !== undefined && !TOTAL.test(opening) && cells.some((cell, at) => fold(cell) !== header[at])
    );
  };
  return rows.filter(isData).map(({ cells, line: at }) => {
    if (cells.length < width)
      throw new InputError(`line ${at} has too few cells. Remove it, or export again.`);
    if (cells.slice(header.length).some(Boolean))
      throw new InputError(`line ${at} has more cells than the header. Quote text that holds the separator.`);
    return { get: (name) => cells[columnOf(name)]?.trim(), place: `line ${at}` };
  });
}

/** The header is the first line that has the needed headings under some delimiter. What is above it is a title. */
function findHeader(
  text: string,
  needed: readonly string[],
  columnIn: (header: readonly string[], name: string) => number | undefined,
  headingsOf: HeadingsOf,
): { line: number; delimiter: string } {
  let lacking = needed;
  for (const [index, content] of text.split(LINE_END, MAX_TITLE_LINES).entries()) {
    for (const delimiter of DELIMITERS.toSorted(
      (a, b) => content.split(b).length - content.split(a).length,
    )) {
      const header = content.split(delimiter).map(fold);
      const absent = needed.filter((name) => columnIn(header, name) === undefined);
      if (absent.length === 0) return { line: index + 1, delimiter };
      if (absent.length < lacking.length) lacking = absent;
    }
  }
  const headings = lacking.map((name) => `"${headingsOf(name)[0]}"`).join(', ');
  throw new InputError(`no header has the column ${headings}. Give its heading in \`records.columns\`.`);
}

interface Row {
  cells: string[];
  line: number;
}

function parseRows(text: string, delimiter: string, headerLine: number): Row[] {
  const rows: Row[] = [];
  const above = headerLine - 1;
  const table = text.split(LINE_END).slice(above).join('\n');
  const take = (cells: string[], { lines }: { lines: number }): undefined =>
    void rows.push({ cells, line: above + lines });
  try {
    parse(table, { delimiter, relax_column_count: true, relax_quotes: true, trim: true, on_record: take });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new InputError(
      `line ${above + Number(error.lines)} has a quote that is not closed. Export it again.`,
    );
  }
  return rows;
}
