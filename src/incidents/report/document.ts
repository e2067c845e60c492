/** A report before it has a format. Every string in it is text, whoever wrote it. */
export interface Document {
  title: string;
  /** Shown above all else, such as the mark of a drill. */
  banner?: string;
  sections: Section[];
}

export interface Section {
  heading: string;
  blocks: Block[];
}

export type Block =
  | { kind: 'text'; text: string }
  | { kind: 'list'; items: string[] }
  | { kind: 'table'; head: string[]; rows: Cell[][] }
  /** Bars along an axis, each of two heights. A format with no pictures gives the caption alone. */
  | {
      kind: 'chart';
      caption: string;
      ends: [string, string];
      shaded: Stretch | undefined;
      bars: (Stretch & { plain: number; bad: number })[];
    };

/** A part of a chart's axis. This and the heights are shares of the whole, from 0 to 1. */
export interface Stretch {
  left: number;
  width: number;
}

export type Tone = 'good' | 'bad' | 'warn';

export type Cell = string | { text: string; tone: Tone };

export function textOf(cell: Cell): string {
  return typeof cell === 'string' ? cell : cell.text;
}
