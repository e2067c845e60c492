// A run as a sequence diagram, before it has a format. The report and the console each draw this.
import type { StoryLine } from '../story.ts';

const MAX_ROWS = 200;
const MIN_LANE_PX = 230;
const ROW_PX = 54;
const HEAD_PX = 44;
/** A little over the width of a letter in a 13 px monospaced font. */
const LETTER_PX = 8.2;
const MARGIN_PX = 12;

type Line = Omit<StoryLine, 'fault'> & { fault?: string | undefined };

export interface Diagram {
  width: number;
  height: number;
  /** `path` is an SVG path, and each label is set at its own place. */
  marks: {
    kind: 'lane' | 'call' | 'aside' | 'fail';
    path: string;
    labels: { x: number; y: number; text: string }[];
  }[];
  /** The later calls that are not drawn. */
  leftOut: number;
}

export function diagramOf(sequence: readonly Line[]): Diagram {
  const rows = sequence.slice(0, MAX_ROWS);
  const pods = [...new Set(rows.map(({ pod }) => pod))];
  const services = [...new Set(rows.map(({ service }) => service).filter(Boolean))];
  const names = [...pods, ...services];
  const lanePx = Math.max(MIN_LANE_PX, ...names.map((name) => widthOf(name) + MARGIN_PX));
  const xAt = (lane: number): number => MARGIN_PX + lane * lanePx;
  const height = HEAD_PX + rows.length * ROW_PX + 10;
  const marks: Diagram['marks'] = [
    ...names.map((text, lane) => ({
      kind: 'lane' as const,
      path: `M${xAt(lane)} 26V${height}`,
      labels: [{ x: xAt(lane) - 4, y: 16, text }],
    })),
    ...rows.map((line, row) => {
      const to = line.service ? xAt(pods.length + services.indexOf(line.service)) : undefined;
      return arrowOf(line, xAt(pods.indexOf(line.pod)), to, HEAD_PX + row * ROW_PX + 20);
    }),
  ];
  const ends = marks.flatMap(({ labels }) => labels.map(({ x, text }) => x + widthOf(text)));
  return { width: Math.max(0, ...ends) + MARGIN_PX, height, marks, leftOut: sequence.length - rows.length };
}

function arrowOf(
  { call, identity, outcome, fault, isAside }: Line,
  from: number,
  to: number | undefined,
  y: number,
): Diagram['marks'][number] {
  const x = from + MARGIN_PX;
  return {
    kind: fault || /again|after the halt/.test(outcome) ? 'fail' : isAside ? 'aside' : 'call',
    path:
      to === undefined ? `M${from - 6} ${y - 6}l12 12m0 -12l-12 12` : `M${from} ${y}H${to}m-8 -5l8 5l-8 5`,
    labels: [
      { x, y: y - 7, text: `${call} ${identity}` },
      { x, y: y + 17, text: `${isAside ? '' : outcome}${fault ? ` ← ${fault}` : ''}` },
    ],
  };
}

/** A letter from beyond the Latin scripts may be twice as wide. */
function widthOf(text: string): number {
  return Math.ceil((text.length + (text.match(/[^\p{Script=Latin}\p{ASCII}]/gu)?.length ?? 0)) * LETTER_PX);
}
