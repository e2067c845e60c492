import { stringify } from 'csv-stringify/sync';
import { mapText } from '../policy/data.ts';
import { type Keyring, REFERENCE } from '../policy/keyring.ts';
import type { Effect } from './effects.ts';

/** The effects for a spreadsheet, with one column for each `reference` field, revealed. */
export function effectsCsv(effects: readonly Effect[], keyring: Keyring): string {
  const rows = effects.map(
    ({ id, at, agent, tool, outcome, repeats, trace, hasGap, disposition, decidedBy, args, result }) => {
      const row: Record<string, string> = {
        effect: id,
        time: new Date(at).toISOString(),
        agent,
        tool,
        outcome,
        repeats: repeats ?? '',
        capture_gap: hasGap ? 'yes' : '',
        disposition: disposition ?? '',
        decided_by: decidedBy ?? '',
        trace,
      };
      mapText({ args, result }, (text, path) => {
        if (REFERENCE.test(text)) row[path.join('.')] = keyring.reveal(text) ?? '(its key is gone)';
      });
      return row;
    },
  );
  const columns = [...new Set(['effect', ...rows.flatMap((row) => Object.keys(row))])];
  return stringify(rows, { header: true, columns, escape_formulas: true });
}
