// An incident's lists for a spreadsheet, with one column for each field that the policy keeps, and references revealed.
import { stringify } from 'csv-stringify/sync';
import { inBatches } from '../batches.ts';
import { isRecord } from '../data.ts';
import type { HaltReadServices } from '../halts/services.ts';
import { type Keyring, REFERENCE } from '../policy/keyring.ts';
import type { StoredValue } from '../policy/projection.ts';
import { PROSE } from '../policy/value-types.ts';
import { reviewInPages } from './effect-pages.ts';
import type { Effect, Review, Selection } from './effects.ts';
import type { Incident } from './incident.ts';
import type { RefusedWork } from './refused.ts';

const ROWS_PER_PIECE = 50;

type Cell = string | number | null;
type Columns<Row> = Record<string, (row: Row) => Cell>;

const FIRST: Columns<Effect> = {
  effect: ({ id }) => id,
  time: ({ at }) => new Date(at).toISOString(),
  agent: ({ agent }) => agent,
  tool: ({ tool }) => tool,
  outcome: ({ outcome }) => outcome,
  repeats: ({ repeats }) => repeats,
  capture_gap: ({ hasGap }) => (hasGap ? 'yes' : null),
  disposition: ({ disposition }) => disposition,
  decided_by: ({ decidedBy }) => decidedBy,
  trace: ({ trace }) => trace,
};

/** After the references, since spreadsheets and scripts know the earlier columns by their place. */
const LATER: Columns<Effect> = {
  repeat: ({ isChecked, repeat }) => (isChecked ? repeat : 'not checked'),
  record: ({ record }) => record,
  basis: ({ basis }) => basis,
  reversal: ({ reversal }) => reversal?.state ?? null,
};

const REFUSED: Columns<RefusedWork> = {
  effect: ({ id }) => id,
  time: ({ at }) => new Date(at).toISOString(),
  agent: ({ agent }) => agent,
  tool: ({ tool }) => tool,
  refused: ({ refused }) => refused,
  tries: ({ tries }) => tries,
  may_be_done: ({ mayBeDone }) => (mayBeDone ? 'yes' : null),
  trace: ({ trace }) => trace,
};

export async function effectsCsv(
  sources: HaltReadServices,
  incident: Incident,
  selection: Selection,
): Promise<Pick<Review, 'complete' | 'missing'> & { csv: AsyncGenerator<string> }> {
  const sheet = new Sheet(FIRST, LATER, ({ args, result }) => ({ args, result }), sources.keyring);
  const { complete, missing, pages } = await reviewInPages(sources, incident, selection, (effect) =>
    sheet.note(effect),
  );
  async function* pieces(): AsyncGenerator<string> {
    yield sheet.header();
    for await (const page of pages) yield sheet.rows(page);
  }
  return { complete, missing, csv: pieces() };
}

export async function* refusedCsv(works: readonly RefusedWork[], keyring: Keyring): AsyncGenerator<string> {
  const sheet = new Sheet(REFUSED, {}, ({ args, input }) => ({ args, input }), keyring);
  for (const work of works) sheet.note(work);
  yield sheet.header();
  for (const some of inBatches(works, ROWS_PER_PIECE)) yield sheet.rows(some);
}

/** Its columns are some fixed ones, the references, more fixed ones, and the other fields of the rows it was shown. */
class Sheet<Row> {
  readonly #fixed: [Columns<Row>, Columns<Row>];
  readonly #fieldsOf: (row: Row) => Map<string, Cell>;
  readonly #keyring: Keyring;
  readonly #references = new Set<string>();
  readonly #others = new Set<string>();

  constructor(
    first: Columns<Row>,
    later: Columns<Row>,
    fieldsOf: (row: Row) => StoredValue,
    keyring: Keyring,
  ) {
    this.#fixed = [first, later];
    this.#fieldsOf = (row) => new Map(leavesOf(fieldsOf(row)));
    this.#keyring = keyring;
  }

  note(row: Row): void {
    for (const [path, value] of this.#fieldsOf(row)) {
      if (isReference(value)) this.#references.add(path);
      if (this.#references.has(path)) this.#others.delete(path);
      else this.#others.add(path);
    }
  }

  header(): string {
    const [first, later] = this.#fixed;
    return csv([[...Object.keys(first), ...this.#references, ...Object.keys(later), ...this.#others]]);
  }

  rows(rows: readonly Row[]): string {
    return csv(rows.map((row) => this.#cellsOf(row)));
  }

  #cellsOf(row: Row): Cell[] {
    const fields = this.#fieldsOf(row);
    const shown = (path: string): Cell => {
      const value = fields.get(path) ?? null;
      return isReference(value) ? (this.#keyring.reveal(value) ?? '(its key is gone)') : value;
    };
    const [first = [], later = []] = this.#fixed.map((columns) =>
      Object.values(columns).map((cell) => cell(row)),
    );
    return [...first, ...[...this.#references].map(shown), ...later, ...[...this.#others].map(shown)];
  }
}

function csv(rows: Cell[][]): string {
  return stringify(rows, { escape_formulas: true });
}

function isReference(value: Cell): value is string {
  return typeof value === 'string' && REFERENCE.test(value);
}

function leavesOf(value: StoredValue, path: string[] = []): [string, Cell][] {
  if (Array.isArray(value) || isRecord(value))
    return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, [...path, key]));
  return value === PROSE || value === null
    ? []
    : [[path.join('.'), typeof value === 'boolean' ? String(value) : value]];
}
