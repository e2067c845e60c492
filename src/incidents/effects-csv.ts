import { setImmediate as nextTurn } from 'node:timers/promises';
import { stringify } from 'csv-stringify/sync';
import { inBatches } from '../batches.ts';
import { mapText } from '../data.ts';
import { type Keyring, REFERENCE } from '../policy/keyring.ts';
import type { Effect } from './effects.ts';

const ROWS_PER_PIECE = 50;

const COLUMNS: Record<string, (effect: Effect) => string | null> = {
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

/** The effects for a spreadsheet, in pieces, with one column for each `reference` field, revealed. */
export async function* effectsCsv(effects: readonly Effect[], keyring: Keyring): AsyncGenerator<string> {
  const pieces = inBatches(effects, ROWS_PER_PIECE);
  const paths = new Set<string>();
  for (const piece of pieces) {
    for (const effect of piece) for (const path of referencesIn(effect).keys()) paths.add(path);
    await nextTurn();
  }
  const rowOf = (effect: Effect): (string | null)[] => {
    const references = referencesIn(effect);
    const revealed = [...paths].map((path) => {
      const reference = references.get(path);
      return reference === undefined ? null : (keyring.reveal(reference) ?? '(its key is gone)');
    });
    // Last, since spreadsheets and scripts know the earlier columns by their place.
    const repeat = effect.isChecked ? effect.repeat : 'not checked';
    return [...Object.values(COLUMNS).map((cell) => cell(effect)), ...revealed, repeat];
  };
  const csv = (rows: (string | null)[][]): string => stringify(rows, { escape_formulas: true });
  yield csv([[...Object.keys(COLUMNS), ...paths, 'repeat']]);
  for (const piece of pieces) yield csv(piece.map(rowOf));
}

function referencesIn({ args, result }: Effect): Map<string, string> {
  const references = new Map<string, string>();
  mapText({ args, result }, (text, path) => REFERENCE.test(text) && references.set(path.join('.'), text));
  return references;
}
