import type { ReactNode } from 'react';
import type { DrillStatus } from '../../server/drill-status.ts';
import type { Chart } from '../../server/drill-chart.ts';
import { clock, length, percent } from '../parts/format.ts';
import { Panel } from '../parts/page.tsx';

const MARK_EM = 1.6;
/** As much of the chart's width as a label may need. */
const LABEL_SHARE = 0.1;
const TICKS = [0, 1, 2, 3, 4];

export function WritesChart({ drill, chart }: { drill: DrillStatus; chart: Chart }): ReactNode {
  const { startedAt, alertedAt, haltedAt, resumedAt, faults } = drill;
  const { barMs, spanMs, until, bars, most, duringHalt, summary } = chart;
  const left = (at: number): string => percent(at - startedAt, spanMs);
  const fired = faults
    .flatMap(({ firedAt }, index) => (firedAt === null ? [] : [{ at: firedAt, number: index + 1 }]))
    .toSorted((a, b) => a.at - b.at);
  // Faults often fire together, so a mark that would cover an earlier one sits just after it.
  const clearOfEarlier = (place: number): string =>
    `max(${fired
      .slice(0, place + 1)
      .map(({ at }, earlier) => `${left(at)} + ${(place - earlier) * MARK_EM}em`)
      .join(', ')})`;

  return (
    <Panel
      title="Writes over time"
      id="writes"
      note={summary}
      actions={
        <ul className="facts muted">
          <li className="status">
            <span className="bar swatch tool" /> Write
          </li>
          <li className="status">
            <span className="bar swatch is-failed" /> Repeat
          </li>
          {duringHalt > 0 && (
            <li className="status is-breach">
              <span className="bar swatch tool" /> During the halt
            </li>
          )}
          <li className="status">
            <span className="numeral">#</span> Fault
          </li>
        </ul>
      }
    >
      <div className="chart" role="img" aria-label={summary}>
        <div className="plot">
          {haltedAt !== null && (
            <div
              className={`halted ${duringHalt > 0 ? 'is-breached' : ''}`}
              style={{ left: left(haltedAt), width: percent((resumedAt ?? until) - haltedAt, spanMs) }}
            >
              <span>Halt{duringHalt > 0 && `: ${duringHalt} got through`}</span>
            </div>
          )}
          {alertedAt !== null && (
            <div
              className={`alerted ${alertedAt - startedAt < spanMs * LABEL_SHARE ? 'is-early' : ''}`}
              style={{ left: left(alertedAt) }}
            >
              <span>Alert</span>
            </div>
          )}
          {bars.map(({ from, to, firsts, repeats, isDuringHalt }) => (
            <div
              key={`${from} ${to}`}
              className={`stacked ${isDuringHalt ? 'is-breach' : ''}`}
              style={{ left: left(from), width: percent(to - from, spanMs) }}
            >
              {repeats > 0 && <span className="bar is-failed" style={{ height: percent(repeats, most) }} />}
              {firsts > 0 && <span className="bar tool" style={{ height: percent(firsts, most) }} />}
            </div>
          ))}
          <small className="most">
            {most} writes in {length(barMs)}
          </small>
        </div>
        <div className="fired">
          {fired.map(({ number }, place) => (
            <span key={number} className="numeral" style={{ left: clearOfEarlier(place) }}>
              {number}
            </span>
          ))}
        </div>
        <small className="axis">
          {TICKS.map((tick) => (
            <span key={tick}>{clock((spanMs * tick) / (TICKS.length - 1))}</span>
          ))}
        </small>
      </div>
    </Panel>
  );
}
