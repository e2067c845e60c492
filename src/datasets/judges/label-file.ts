import { CsvError, parse } from 'csv-parse/sync';
import { Slice } from '../../config/datasets.ts';
import { readTextFile, shownPath } from '../../config/files.ts';
import { InputError } from '../../errors.ts';
import { isRecord, jsonOrText, scalarText } from '../../data.ts';

const MAX_FILE_MIB = 32;
const DELIMITERS = [',', ';', '\t', '|'];
const MAX_TITLE_LINES = 50;

/** One item with a person's label, and either the judge's or the text to ask it about. */
export interface LabelledItem {
  id: string;
  slice: string | undefined;
  human: string;
  judge: string | undefined;
  text: string | undefined;
}

interface Row {
  line: number;
  cells: Map<string, string>;
}

/** Reads CSV or JSONL, whichever the content is. */
export function readLabelFile(path: string): LabelledItem[] {
  const refuse = (line: number, complaint: string): InputError =>
    new InputError(`${shownPath(path)}:${line}: ${complaint}`);
  const text = readTextFile(path, MAX_FILE_MIB);
  if (/^\s*\[\s*\{/.test(text))
    throw refuse(1, 'the file is one JSON list. Save it as JSONL, with one object on each line.');
  const rows = /^\s*\{\s*"\w/.test(text) ? jsonRows(text, refuse) : csvRows(text, refuse);
  if (rows.length === 0) throw refuse(1, 'the file has no labelled row.');

  const lines = new Map<string, number>();
  return rows.map(({ line, cells }) => {
    const [id, human, judge] = [cells.get('id')?.trim(), cells.get('human')?.trim(), cells.get('judge')];
    if (!id) throw refuse(line, 'the row has no `id`. Give it one, or remove it.');
    if (!human) throw refuse(line, 'the row has no `human` label. Label it, or remove it.');
    if (judge === undefined && !cells.has('text'))
      throw refuse(line, 'the row has no `judge`, and no `text` to ask one about.');
    if (lines.has(id)) throw refuse(line, `the row has the same \`id\` as line ${lines.get(id)}. Keep one.`);
    lines.set(id, line);
    return {
      id,
      slice: sliceOf(cells.get('slice')),
      human: labelOf(human),
      judge: judge && labelOf(judge),
      text: cells.get('text'),
    };
  });
}

/** A spreadsheet changes a label's case and padding, and writes 1 as 1.0 or 1,00. */
export function labelOf(cell: string): string {
  return fold(cell).replace(/^(-?\d+)[.,]0{1,2}$/, '$1');
}

/** Firebreak's own slices are words. Any other is the user's name for something, and `Yelp` may not be `yelp`. */
function sliceOf(cell = ''): string | undefined {
  return Slice.options.find((slice) => slice === fold(cell)) ?? (cell.trim().normalize() || undefined);
}

function fold(text: string): string {
  return text.normalize('NFKC').trim().toLowerCase().replace(/\.$/, '');
}

type Refuse = (line: number, complaint: string) => InputError;

function jsonRows(text: string, refuse: Refuse): Row[] {
  return text.split(/\r\n|\r|\n/).flatMap((content, index) => {
    if (content.trim() === '') return [];
    const record = jsonOrText(content);
    if (!isRecord(record))
      throw refuse(index + 1, 'the line is not a JSON object. JSONL has one on each line.');
    const cells = Object.entries(record).map(([key, value]) => [fold(key), scalarText(value) ?? ''] as const);
    return [{ line: index + 1, cells: new Map(cells) }];
  });
}

/** The header is the first line that has the needed names under some delimiter. What is above it is a title. */
function csvRows(text: string, refuse: Refuse): Row[] {
  const lines = text.split(/\r\n|\r|\n/);
  for (const [index, content] of lines.slice(0, MAX_TITLE_LINES).entries()) {
    for (const delimiter of DELIMITERS) {
      const names = content.split(delimiter).map((cell) => fold(cell.replaceAll('"', '')));
      if (names.includes('id') && names.includes('human'))
        return rowsUnderHeader(lines.slice(index).join('\n'), delimiter, (line, why) =>
          refuse(index + line, why),
        ).map((row) => ({ ...row, line: index + row.line }));
    }
  }
  throw refuse(
    1,
    'no header names the columns `id`, `human` and `judge`. Save the labels as UTF-8 CSV or JSONL.',
  );
}

function rowsUnderHeader(table: string, delimiter: string, refuse: Refuse): Row[] {
  const rows: Row[] = [];
  let names: string[] | undefined;
  const take = (cells: string[], { lines: line }: { lines: number }): undefined => {
    if (!names) {
      names = cells.map(fold);
      const twice = names.find(
        (name, at) => /^(id|slice|human|judge|text)$/.test(name) && names?.indexOf(name) !== at,
      );
      if (twice) throw refuse(line, `two columns are named \`${twice}\`. Rename one.`);
    } else if (cells.slice(names.length).some((cell) => cell.trim())) {
      throw refuse(line, 'the row has more cells than the header. Quote text that holds the separator.');
    } else if (cells.some((cell) => cell.trim()) && cells.some((cell, at) => fold(cell) !== names?.[at])) {
      rows.push({ line, cells: new Map(names.map((name, at) => [name, cells[at] ?? ''])) });
    }
  };
  try {
    parse(table, { delimiter, relax_column_count: true, relax_quotes: true, trim: true, on_record: take });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw refuse(
      Number(error.lines),
      'a quote is not closed, or has text after it. Save the file as CSV again.',
    );
  }
  return rows;
}
