import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Waterfall } from '../../server/console/waterfall.ts';
import { count } from '../../wording.ts';
import { useAddress } from '../api/address.ts';
import { hasStatus } from '../api/client.ts';
import { useRead } from '../api/hooks.ts';
import { length, moment, pagePath, percent } from '../parts/format.ts';
import { Empty, Page, Panel } from '../parts/page.tsx';
import { Age, Loaded } from '../parts/reading.tsx';
import { bad, good, Status, warn } from '../parts/status.tsx';
import { Moment } from '../parts/text.tsx';
import { OUTCOME_LOOKS } from './looks.ts';
import type { PurposeProps } from './purpose.tsx';
import { isUntimed, Spans } from './spans.tsx';

export function Trace({ id, purpose, notice }: { id: string } & PurposeProps): ReactNode {
  const trace = useRead('GET traces/:id', { params: { id }, query: { view: 'waterfall', purpose } });
  const [{ span, finding }] = useAddress();
  if (hasStatus(trace.error, 404)) {
    return (
      <Page title="Trace" actions={notice}>
        <Empty title="There is no such trace">
          It may have been purged, or have outlived its retention. Look for it among{' '}
          <Link href="/traces">the newest traces</Link>.
        </Empty>
      </Page>
    );
  }
  const waterfall = trace.data && 'spans' in trace.data ? trace.data : undefined;
  const first = waterfall?.spans[0];
  return (
    <Page
      title="Trace"
      beside={waterfall && <Status pill look={OUTCOME_LOOKS[waterfall.outcome]} />}
      about={
        <span className="facts">
          <span className="id">{waterfall?.id ?? id}</span>
          {first && <span className="value">{first.agent}</span>}
          {first && <Moment at={first.started_at} />}
          {first?.prompt_version && <span>Prompt {first.prompt_version}</span>}
          <Age of={trace} />
        </span>
      }
      actions={notice}
    >
      <Loaded reading={trace} what="the trace">
        {() =>
          waterfall && (
            <>
              <div className="split even">
                <TimeSplit time={waterfall.time} />
                <Findings waterfall={waterfall} />
              </div>
              <Spans
                key={span ?? finding}
                waterfall={waterfall}
                marked={span ? [span] : (waterfall.findings[Number(finding)]?.spans ?? [])}
              />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

function TimeSplit({ time }: Pick<Waterfall, 'time'>): ReactNode {
  const { totalMs, modelMs, toolMs, otherMs } = time;
  const parts = [
    ['model', 'Model', modelMs],
    ['tool', 'Tools', toolMs],
    ['stage', 'Other', otherMs],
  ] as const;
  if (isUntimed(time)) {
    return (
      <Panel title="Time">
        <Empty title="Not recorded">The source did not time these calls, so they are drawn in order.</Empty>
      </Panel>
    );
  }
  return (
    <Panel title="Time" note={length(totalMs)}>
      <div className="padded stack">
        <div className="time-split">
          {parts.map(([kind, , ms]) => (
            <span key={kind} className={`bar ${kind}`} style={{ width: percent(ms, totalMs) }} />
          ))}
        </div>
        <ul className="facts">
          {parts.map(([kind, name, ms]) => (
            <li key={kind} className="status">
              <span className={`bar swatch ${kind}`} />
              {name} <strong>{length(ms)}</strong>{' '}
              <span className="muted">{Math.round((100 * ms) / Math.max(totalMs, 1))}%</span>
            </li>
          ))}
        </ul>
      </div>
    </Panel>
  );
}

function Findings({ waterfall: { id, findings } }: { waterfall: Waterfall }): ReactNode {
  return (
    <Panel title="Findings">
      <ul className="padded findings" tabIndex={0} aria-label="Findings">
        {findings.length === 0 && (
          <li>
            <Status look={good('No failure, repeat or gap.')} />
          </li>
        )}
        {findings.map(({ tone, text, spans, first }, index) => (
          <li key={index} className="facts">
            <Status look={{ bad, warn }[tone](text)} />
            {spans.length > 0 && (
              <Link href={pagePath`/traces/${id}?finding=${String(index)}`} replace>
                Show {spans.length === 1 ? 'the row' : count(spans.length, 'row')}
              </Link>
            )}
            {first && (
              <Link href={pagePath`/traces/${first.trace}?span=${first.span}`} replace={first.trace === id}>
                First write: {moment(first.at)}
                {first.trace !== id && `, in ${first.trace.slice(0, 8)}`}
              </Link>
            )}
          </li>
        ))}
      </ul>
    </Panel>
  );
}
