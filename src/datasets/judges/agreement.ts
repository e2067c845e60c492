import { notOneOf } from '../../config/problems.ts';
import { InputError } from '../../errors.ts';
import { cohensKappa, tally } from '../statistics.ts';

export const UNPARSEABLE = 'unparseable';
const MAX_LABELS = 50;

/** The usual ways to say pass and fail, in that order. */
const PASS_AND_FAIL = [
  ['pass', 'fail'],
  ['yes', 'no'],
  ['true', 'false'],
  ['1', '0'],
];

export interface Labelled {
  slice: string | undefined;
  human: string;
  judge: string;
}

export interface Agreement {
  items: number;
  agreement: number;
  kappa: number | null;
  /** The judge passed what a person did not. Null if no label means a pass. */
  falsePasses: number | null;
  /** Their share of the items that a person did not pass. */
  falsePassRate: number | null;
  /** Verdicts that are none of the people's labels. Each counts as a disagreement. */
  unparseable: number;
  confusion: { human: string; judge: string; count: number }[];
}

export interface Comparison extends Agreement {
  passLabel: string | null;
  slices: ({ slice: string } & Agreement)[];
}

/** Compares a judge with people, overall and by slice. */
export function compareLabels(items: readonly Labelled[], givenPassLabel?: string): Comparison {
  const used = [...new Set(items.map(({ human }) => human))];
  if (used.length > MAX_LABELS)
    throw new InputError(
      `The \`human\` column has more than ${MAX_LABELS} different labels. It must hold verdicts, not notes.`,
    );
  const pair = PASS_AND_FAIL.find((labels) => used.every((label) => labels.includes(label)));
  const labels = pair ?? used;
  if (givenPassLabel !== undefined && !labels.includes(givenPassLabel))
    throw new InputError(`--pass-label ${notOneOf('label', givenPassLabel, labels)}`);
  const passLabel = givenPassLabel ?? pair?.[0] ?? (labels.includes('pass') ? 'pass' : null);

  const read = items.map((item) => (labels.includes(item.judge) ? item : { ...item, judge: UNPARSEABLE }));
  const bySlice = new Map<string, Labelled[]>();
  for (const item of read) {
    if (item.slice === undefined) continue;
    if (!bySlice.has(item.slice)) bySlice.set(item.slice, []);
    bySlice.get(item.slice)?.push(item);
  }
  const slices = [...bySlice]
    .map(([slice, members]) => ({ slice, ...agreementOf(members, passLabel) }))
    .toSorted((a, b) => a.slice.localeCompare(b.slice, 'en'));
  return { ...agreementOf(read, passLabel), passLabel, slices };
}

function agreementOf(items: readonly Labelled[], passLabel: string | null): Agreement {
  const notPassed = items.filter(({ human }) => human !== passLabel);
  const falsePasses = passLabel === null ? null : notPassed.filter(({ judge }) => judge === passLabel).length;
  const humans = [...new Set(items.map(({ human }) => human))].toSorted();
  return {
    items: items.length,
    agreement: items.filter(({ human, judge }) => human === judge).length / items.length,
    kappa: cohensKappa(items.map(({ human, judge }) => [human, judge])),
    falsePasses,
    falsePassRate: falsePasses === null || notPassed.length === 0 ? null : falsePasses / notPassed.length,
    unparseable: items.filter(({ judge }) => judge === UNPARSEABLE).length,
    confusion: humans.flatMap((human) => {
      const verdicts = items.filter((item) => item.human === human).map(({ judge }) => judge);
      return [...tally(verdicts.toSorted())].map(([judge, count]) => ({ human, judge, count }));
    }),
  };
}
