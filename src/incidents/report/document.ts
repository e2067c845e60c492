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
  | { kind: 'table'; head: string[]; rows: Cell[][] };

export type Tone = 'good' | 'bad' | 'doubt';

export type Cell = string | { text: string; tone: Tone };

export function textOf(cell: Cell): string {
  return typeof cell === 'string' ? cell : cell.text;
}
