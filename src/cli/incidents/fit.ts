import { stripVTControlCharacters } from 'node:util';
import { columns } from '../output.ts';

/** With less room than this beside the other columns, a proof goes below its row. */
const MIN_PROOF_WIDTH = 24;
const INDENT = '  ';

type Rows = readonly (readonly string[])[];

/** Rows whose last cell is a proof. In a terminal it is wrapped between words, and stays in its own column. */
export function wrappedRows(rows: Rows, width: number | undefined = process.stdout.columns): string[] {
  if (!width) return columns(rows, INDENT);
  const { heads, margin } = split(rows);
  const isBeside = width - margin >= MIN_PROOF_WIDTH;
  const left = isBeside ? margin : INDENT.length * 3;
  return heads.flatMap((head, index) => {
    const lines = wrap(rows[index]?.at(-1) ?? '', width - left);
    const first = head + (isBeside ? (lines.shift() ?? '') : '');
    return [first.trimEnd(), ...lines.map((line) => ' '.repeat(left) + line)];
  });
}

/** A sentence after a label. In a terminal, its later lines start where its first did. */
export function hanging(label: string, text: string, width: number | undefined): string {
  const margin = stripVTControlCharacters(label).length;
  if (!width || width - margin < MIN_PROOF_WIDTH) return label + text;
  return label + wrap(text, width - margin).join(`\n${' '.repeat(margin)}`);
}

/** Rows on one line each, for a display that is redrawn in place. */
export function clippedRows(rows: Rows, width: number): string[] {
  const { heads, margin } = split(rows);
  const room = width - margin;
  return heads.map((head, index) => {
    const proof = rows[index]?.at(-1) ?? '';
    if (proof.length <= room) return (head + proof).trimEnd();
    return room > 1 ? `${head}${proof.slice(0, room - 1)}…` : head.trimEnd();
  });
}

/** Each row up to where its proof begins. */
function split(rows: Rows): { heads: string[]; margin: number } {
  const heads = columns(
    rows.map((row) => [...row.slice(0, -1), '|']),
    INDENT,
  ).map((line) => line.slice(0, -1));
  return { heads, margin: stripVTControlCharacters(heads[0] ?? '').length };
}

function wrap(text: string, width: number): string[] {
  return text.match(new RegExp(`\\S(?:.{0,${Math.max(0, width - 1)}}(?=\\s|$)|\\S*)`, 'g')) ?? [];
}
