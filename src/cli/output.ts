import { stripVTControlCharacters, styleText } from 'node:util';
import { MARKS, type Verdict } from '../verdict.ts';

export interface JsonFlag {
  json?: boolean;
}

export const EXIT = { pass: 0, fail: 1, badInput: 2, inconclusive: 3 } as const;

const COLOURS = { pass: 'green', fail: 'red', inconclusive: 'yellow' } as const;

/** Prints a command's result: one JSON document, or else text for a person. */
export function print(flags: JsonFlag, data: unknown, text: () => string | string[]): void {
  const body = flags.json ? JSON.stringify(data, null, 2) : [text()].flat().join('\n');
  process.stdout.write(`${body}\n`);
}

/** Progress and warnings go to stderr, so that stdout holds the result alone. */
export function tell(line: string): void {
  process.stderr.write(`${process.stderr.isTTY ? line : stripVTControlCharacters(line)}\n`);
}

export function paint(style: Parameters<typeof styleText>[0], text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

export function mark(verdict: Verdict): string {
  return paint(COLOURS[verdict], MARKS[verdict]);
}

/** Rows as lines with aligned columns. */
export function columns(rows: readonly (readonly string[])[], indent = ''): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, widthOf(cell));
  }
  return rows.map((row) =>
    (
      indent + row.map((cell, index) => cell + ' '.repeat((widths[index] ?? 0) - widthOf(cell))).join('  ')
    ).trimEnd(),
  );
}

function widthOf(cell: string): number {
  return stripVTControlCharacters(cell).length;
}
