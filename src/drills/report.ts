import type { Block, Cell, Document, Stretch, Tone } from '../incidents/report/document.ts';
import type { Verdict } from '../verdict.ts';
import { formatDuration } from '../wording.ts';
import { chartOf, waitedMs } from '../server/drill-chart.ts';
import type { DrillStatus } from '../server/drill-status.ts';

const TONES: Record<Verdict, Tone> = { pass: 'good', fail: 'bad', inconclusive: 'warn' };

/** The incident's postmortem, with the scorecard, the chart, the clocks and the faults above it. */
export function drillReport(
  status: DrillStatus,
  description: string | undefined,
  postmortem: Document,
): Document {
  const scores = (status.scorecard ?? []).map(({ name, value, verdict, why = '' }): Cell[] => [
    name,
    verdict ? { text: value, tone: TONES[verdict] } : value,
    why,
  ]);
  const faults = status.faults.map(({ fault, description: where, firedAt }): Cell[] => [
    fault,
    firedAt === null ? { text: 'never', tone: 'warn' } : sinceAlert(firedAt - (status.alertedAt ?? firedAt)),
    where,
  ]);
  return {
    ...postmortem,
    title: `Drill ${status.name}: ${status.verdict}`,
    sections: [
      {
        heading: 'Scorecard',
        blocks: [
          ...(description ? [{ kind: 'text', text: description } as const] : []),
          { kind: 'table', head: ['Measure', 'Result', 'Why'], rows: scores },
        ],
      },
      { heading: 'Writes over time', blocks: [writesChart(status)] },
      { heading: 'Clocks', blocks: [clocks(status)] },
      { heading: 'Faults', blocks: [{ kind: 'table', head: ['Fault', 'Fired', 'Where'], rows: faults }] },
      ...postmortem.sections,
    ],
  };
}

function writesChart(status: DrillStatus): Block {
  const { startedAt, haltedAt, resumedAt } = status;
  const { spanMs, until, bars, most, summary } = chartOf(status);
  const place = (from: number, to: number): Stretch => ({
    left: (from - startedAt) / spanMs,
    width: (to - from) / spanMs,
  });
  return {
    kind: 'chart',
    caption: `${summary} The shaded part is the halt. Repeats, and writes during the halt, are hatched.`,
    ends: ['0 s', formatDuration(spanMs)],
    shaded: haltedAt === null ? undefined : place(haltedAt, resumedAt ?? until),
    bars: bars.map(({ from, to, firsts, repeats, isDuringHalt }) => ({
      ...place(from, to),
      plain: isDuringHalt ? 0 : firsts / most,
      bad: (repeats + (isDuringHalt ? firsts : 0)) / most,
    })),
  };
}

function clocks({ startedAt, alertedAt, haltedAt, resumedAt, turns }: DrillStatus): Block {
  const between = (from: number | null, to: number | null): string =>
    from === null || to === null ? 'never' : formatDuration(to - from);
  const teams = [...new Set(turns.map(({ team }) => team))];
  return {
    kind: 'table',
    head: ['Clock', 'Time'],
    rows: [
      ['Outage to alert', between(startedAt, alertedAt)],
      ['Alert to halt', between(alertedAt, haltedAt)],
      ['Halt to resume', between(haltedAt, resumedAt)],
      ...teams.map((team) => [`Waiting for ${team}`, formatDuration(waitedMs(turns, team, Date.now()))]),
    ],
  };
}

function sinceAlert(ms: number): string {
  return `${formatDuration(Math.abs(ms))} ${ms < 0 ? 'before' : 'after'} the alert`;
}
