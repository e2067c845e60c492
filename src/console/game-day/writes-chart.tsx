import type { ReactNode } from 'react';
import type { DrillStatus } from '../../server/drill-status.ts';
import { count } from '../../wording.ts';
import { clock, length, percent } from '../parts/format.ts';
import { Panel } from '../parts/page.tsx';
import { barsOf } from './bars.ts';

const BARS = 60;
const MARK_EM = 1.6;
const TICKS = [0, 1, 2, 3, 4];
/** The axis grows in steps, so that a bar keeps its place from one second to the next. */
const BAR_WIDTHS_MS = [200, 400, 600, 1000, 2000, 3000, 4000, 6000, 10_000, 20_000, 30_000, 60_000];

export function WritesChart({ drill, until }: { drill: DrillStatus; until: number }): ReactNode {
  const { startedAt, alertedAt, haltedAt, resumedAt, writes, faults } = drill;
  const neededMs = (until - startedAt + 1) / BARS;
  const barMs = BAR_WIDTHS_MS.find((ms) => ms >= neededMs) ?? Math.ceil(neededMs / 60_000) * 60_000;
  const spanMs = barMs * BARS;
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

  const bars = barsOf(drill, barMs);
  const most = Math.max(2, ...bars.map(({ firsts, repeats }) => firsts + repeats));
  const whileHalted = writes.filter(
    ({ at }) => haltedAt !== null && at > haltedAt && at < (resumedAt ?? Infinity),
  );
  const summary = `${count(writes.length, 'write')}. ${
    haltedAt === null
      ? 'Not halted yet.'
      : `Halted at ${clock(haltedAt - startedAt)}, with ${whileHalted.length} committed during the halt.`
  }`;

  return (
    <Panel
      title="Writes over time"
      note={summary}
      actions={
        <ul className="facts muted">
          <li className="status">
            <span className="bar swatch tool" /> Write
          </li>
          <li className="status">
            <span className="bar swatch is-failed" /> Repeat
          </li>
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
              className="halted"
              style={{ left: left(haltedAt), width: percent((resumedAt ?? until) - haltedAt, spanMs) }}
            >
              <span>Halt</span>
            </div>
          )}
          {alertedAt !== null && (
            <div className="alerted" style={{ left: left(alertedAt) }}>
              <span>Alert</span>
            </div>
          )}
          {bars.map(({ from, to, firsts, repeats }) => (
            <div
              key={from}
              className="stacked"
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
