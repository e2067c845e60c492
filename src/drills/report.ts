import type { Cell, Document, Tone } from '../incidents/report/document.ts';
import type { Verdict } from '../verdict.ts';
import { formatDuration } from '../wording.ts';
import type { DrillStatus } from '../server/drill-status.ts';

const TONES: Record<Verdict, Tone> = { pass: 'good', fail: 'bad', inconclusive: 'doubt' };

/** The incident's postmortem, with the scorecard and the faults above it. */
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
    firedAt === null ? { text: 'never', tone: 'doubt' } : sinceAlert(firedAt - (status.alertedAt ?? firedAt)),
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
          { kind: 'table', head: ['Measure', 'Result', ''], rows: scores },
        ],
      },
      { heading: 'Faults', blocks: [{ kind: 'table', head: ['Fault', 'Fired', 'Where'], rows: faults }] },
      ...postmortem.sections,
    ],
  };
}

function sinceAlert(ms: number): string {
  return `${formatDuration(Math.abs(ms))} ${ms < 0 ? 'before' : 'after'} the alert`;
}
