import type { CaseResult, Report, SliceReport } from '../../datasets/report.ts';
import { count, inert, percent, timestamp } from '../../wording.ts';
import { columns, mark } from '../output.ts';

export function describeReport({ dataset, mode, slices, cases, against }: Report): string[] {
  const advisory = cases.flatMap(({ judge }) =>
    judge?.advisoryBecause
      ? [`The judge ${judge.name} counts toward no gate: ${judge.advisoryBecause}.`]
      : [],
  );
  const isAllSkipped = slices.every(({ size }) => size === 0);
  return [
    `Dataset ${dataset}, with ${mode === 'recorded' ? 'recorded decisions' : 'a live model'}.`,
    ...(against
      ? [`Compared with the run of ${timestamp(against.startedAt)} on ${inert(against.dataset)}.`]
      : []),
    '',
    ...columns([
      ['SLICE', 'SIZE', 'PASS', 'FAIL', 'INCONCLUSIVE', 'PASS RATE', '95% INTERVAL', 'GATE'],
      ...slices.map(rowOf),
    ]),
    ...paragraph(slices.flatMap(notesOn)),
    ...paragraph(cases.filter(isWorthALine).flatMap(describeCase)),
    ...paragraph([
      ...(against?.dropped.length ? [`No longer in the dataset: ${against.dropped.join(', ')}.`] : []),
      ...new Set(advisory),
      ...(isAllSkipped ? [`${mark('inconclusive')} No case was run.`] : []),
    ]),
  ];
}

function rowOf({
  slice,
  size,
  passed,
  failed,
  inconclusive,
  passRate,
  interval,
  gate,
}: SliceReport): string[] {
  return [
    slice,
    ...[size, passed, failed, inconclusive].map(String),
    passRate === null ? '-' : percent(passRate),
    interval ? `${percent(interval.low)} to ${percent(interval.high)}` : '-',
    size === 0 && gate.verdict === 'pass' ? '-' : `${mark(gate.verdict)} ${gate.verdict}`,
  ];
}

function notesOn({ slice, gate, regressed, mended, withdrawn, notRun, handPicked }: SliceReport): string[] {
  return [
    ...gate.reasons,
    ...(regressed + mended > 0 ? [`${regressed} regressed, ${mended} mended.`] : []),
    ...(withdrawn > 0 ? [`${count(withdrawn, 'case was', 'cases were')} withdrawn by a purge.`] : []),
    ...(notRun > 0 ? [`${count(notRun, 'case')} cannot run with a live model.`] : []),
    ...(handPicked > 0
      ? [`${count(handPicked, 'case was', 'cases were')} picked by hand, so this is no estimate of traffic.`]
      : []),
  ].map((note) => `${slice}: ${note}`);
}

function isWorthALine({ verdict, before, judge }: CaseResult): boolean {
  return (
    verdict !== 'pass' ||
    (before ?? 'pass') !== 'pass' ||
    (judge?.verdicts ?? []).some((said) => said !== 'pass')
  );
}

function describeCase({
  id,
  slice,
  failureClass,
  verdict,
  before,
  trials,
  reasons,
  judge,
}: CaseResult): string[] {
  const sign = verdict === 'withdrawn' || verdict === 'not-run' ? '-' : mark(verdict);
  const repeats = trials ? trials.pass + trials.fail + trials.inconclusive : 0;
  const facts = [
    verdict,
    ...(repeats > 1 ? [`passed ${trials?.pass} of ${repeats}`] : []),
    ...(before && before !== verdict ? [before === 'new' ? 'new' : `was ${before}`] : []),
  ];
  const opinion =
    judge?.advisoryBecause && judge.verdicts.length > 0
      ? [`The judge said: ${judge.verdicts.join(', ')}.`]
      : [];
  return [
    `${sign} ${id} (${[slice, failureClass].filter(Boolean).join(', ')}): ${facts.join(', ')}`,
    ...[...reasons, ...opinion].map((reason) => `    ${inert(reason)}`),
  ];
}

function paragraph(lines: string[]): string[] {
  return lines.length > 0 ? ['', ...lines] : [];
}
