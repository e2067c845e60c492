// One run of a dataset. Each slice stands alone: complaints are not traffic, so there is no blended score.
import { z } from 'zod';
import { type DatasetsConfig, type Gate, Slice } from '../config/datasets.ts';
import { FormatVersion } from '../config/fields.ts';
import { type Verdict, worstVerdict } from '../verdict.ts';
import { count, percent } from '../wording.ts';
import { CaseId } from './case.ts';
import { type Interval, wilson } from './statistics.ts';

const CaseVerdict = z.enum(['pass', 'fail', 'inconclusive', 'withdrawn', 'not-run']);
export type CaseVerdict = z.infer<typeof CaseVerdict>;

/** What a comparison reads of an earlier report. */
export const EarlierReport = z.object({
  version: FormatVersion,
  dataset: z.string(),
  startedAt: z.int(),
  mode: z.enum(['recorded', 'live-model']),
  cases: z.array(z.object({ id: CaseId, digest: z.string(), verdict: CaseVerdict })),
});
export type EarlierReport = z.infer<typeof EarlierReport>;

export interface JudgeResult {
  name: string;
  verdicts: string[];
  /** Why it counts toward no gate. */
  advisoryBecause: string | undefined;
}

export interface CaseResult {
  id: string;
  digest: string;
  slice: Slice;
  verdict: CaseVerdict;
  reasons: string[];
  failureClass?: string;
  /** A case of the random slice that no uniform draw chose. */
  isHandPicked?: boolean;
  trials?: Record<Verdict, number>;
  judge?: JudgeResult | undefined;
  /** Its verdict in the earlier run. `new`: that run lacked the case, or had it with other content. */
  before?: CaseVerdict | 'new';
}

export interface SliceReport {
  slice: Slice;
  /** The cases that were run. */
  size: number;
  passed: number;
  failed: number;
  inconclusive: number;
  withdrawn: number;
  notRun: number;
  handPicked: number;
  /** Of the cases that passed or failed, with its 95% Wilson interval. */
  passRate: number | null;
  interval: Interval | null;
  regressed: number;
  mended: number;
  gate: { verdict: Verdict; reasons: string[] };
}

export interface Report extends Omit<EarlierReport, 'cases'> {
  verdict: Verdict;
  slices: SliceReport[];
  cases: CaseResult[];
  /** The earlier run, and its cases that this one lacks. */
  against: (Pick<EarlierReport, 'dataset' | 'startedAt'> & { dropped: string[] }) | undefined;
}

export function reportOf(
  run: Pick<Report, 'dataset' | 'startedAt' | 'mode'>,
  results: readonly CaseResult[],
  gates: DatasetsConfig['gates'],
  earlier?: EarlierReport,
): Report {
  const before = new Map(earlier?.cases.map(({ digest, verdict }) => [digest, verdict]));
  const cases = results.map((result): CaseResult =>
    earlier ? { ...result, before: before.get(result.digest) ?? 'new' } : result,
  );
  const slices = Slice.options.flatMap((slice) => {
    const members = cases.filter((result) => result.slice === slice);
    return members.length > 0 || gates[slice] ? [sliceReport(slice, members, gates[slice])] : [];
  });
  const ranAny = slices.some(({ size }) => size > 0);
  const ids = new Set(results.map(({ id }) => id));
  return {
    version: 1,
    ...run,
    verdict: worstVerdict([ranAny ? 'pass' : 'inconclusive', ...slices.map(({ gate }) => gate.verdict)]),
    slices,
    cases,
    against: earlier && {
      dataset: earlier.dataset,
      startedAt: earlier.startedAt,
      dropped: earlier.cases.map(({ id }) => id).filter((id) => !ids.has(id)),
    },
  };
}

/** A run that lost more passes than a gate allows is no baseline, or running it twice would open that gate. */
export function isFitForBaseline({ cases }: Report, gates: DatasetsConfig['gates']): boolean {
  const lost = cases.filter(
    ({ before, verdict }) => before === 'pass' && (verdict === 'fail' || verdict === 'inconclusive'),
  );
  return Slice.options.every(
    (slice) => lost.filter((one) => one.slice === slice).length <= (gates[slice]?.maxRegressions ?? Infinity),
  );
}

function sliceReport(slice: Slice, cases: readonly CaseResult[], gate: Gate = { minCases: 0 }): SliceReport {
  const howMany = (verdict: CaseVerdict, before?: CaseVerdict): number =>
    cases.filter((one) => one.verdict === verdict && (before === undefined || one.before === before)).length;
  const [passed, failed, inconclusive] = [howMany('pass'), howMany('fail'), howMany('inconclusive')];
  const size = passed + failed + inconclusive;
  const regressed = howMany('fail', 'pass');
  const incomparable = cases.filter(
    ({ verdict, before }) => verdict === 'fail' && before === undefined,
  ).length;

  // A gate is tried with every open question answered for the agent, and then against it.
  const supposing = (morePasses: number): string[] =>
    shortfalls(gate, { size: size + morePasses, passed: passed + inconclusive + morePasses, regressed });
  // The cases that a slice still lacks are open questions too.
  const atBest = supposing(Math.max(0, gate.minCases - size)).length > 0 ? supposing(0) : [];
  const atWorst = shortfalls(gate, {
    size,
    passed,
    regressed: regressed + howMany('inconclusive', 'pass') + incomparable,
  });
  const unknowns = [
    ...(size < gate.minCases ? [`It ran ${count(size, 'case')}, and needs ${gate.minCases}.`] : []),
    ...(atWorst.length > 0 && inconclusive > 0
      ? [`The gate turns on ${count(inconclusive, 'inconclusive case')}.`]
      : []),
    ...(atWorst.length > 0 && inconclusive === 0 && size >= gate.minCases
      ? ['The gate limits regressions, and there is no earlier run. Name one with --against.']
      : []),
  ];
  return {
    slice,
    size,
    passed,
    failed,
    inconclusive,
    withdrawn: howMany('withdrawn'),
    notRun: howMany('not-run'),
    handPicked: cases.filter(({ isHandPicked }) => isHandPicked).length,
    passRate: passed + failed > 0 ? passed / (passed + failed) : null,
    interval: passed + failed > 0 ? wilson(passed, passed + failed) : null,
    regressed,
    mended: howMany('pass', 'fail'),
    gate:
      atBest.length > 0
        ? { verdict: 'fail', reasons: atBest }
        : { verdict: unknowns.length > 0 ? 'inconclusive' : 'pass', reasons: unknowns },
  };
}

function shortfalls(
  gate: Gate,
  { size, passed, regressed }: Pick<SliceReport, 'size' | 'passed' | 'regressed'>,
): string[] {
  if (size === 0) return [];
  const { minLowerBound = 0, maxRegressions = Infinity } = gate;
  // A gate that sets no bar of its own takes no failure.
  const { minPassRate = gate.minLowerBound === undefined && gate.maxRegressions === undefined ? 1 : 0 } =
    gate;
  return [
    ...(passed / size < minPassRate
      ? [`${size - passed} of ${size} failed, and ${percent(minPassRate)} must pass.`]
      : []),
    ...(wilson(passed, size).low < minLowerBound
      ? [`The interval must start at ${percent(minLowerBound)} or above.`]
      : []),
    ...(regressed > maxRegressions
      ? [`${count(regressed, 'case')} regressed, and ${maxRegressions} may.`]
      : []),
  ];
}
