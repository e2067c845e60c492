import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import type { WaterfallSpan, Waterfall } from '../../server/console/waterfall.ts';
import { count } from '../../wording.ts';
import { hasStatus } from '../api/client.ts';
import { useRead } from '../api/hooks.ts';
import { fields, length, percent, words } from '../parts/format.ts';
import { Empty, Loaded, Page, Panel } from '../parts/page.tsx';
import { Particulars } from '../parts/particulars.tsx';
import { type Column, Table } from '../parts/rows.tsx';
import { bad, good, type Look, quiet, Status, warn } from '../parts/status.tsx';
import { Moment } from '../parts/text.tsx';
import type { PurposeProps } from './purpose.tsx';
import { REPEAT_LOOKS } from './repeats.ts';

const MAX_INDENT = 8;

const OUTCOME_LOOKS: Record<Waterfall['outcome'], Look> = {
  // Not green: a run that ends well may still have done harm.
  ok: quiet('OK', 'check'),
  timeout: bad('Timeout', 'clock'),
  denied: bad('Denied', 'minus'),
  failed: bad('Failed'),
  unfinished: warn('Unfinished', 'question'),
};

function lengthOf({ duration_ms }: Partial<WaterfallSpan>): string {
  return duration_ms === undefined ? 'unknown' : length(duration_ms);
}

function spanLook({ refused, unfinished, code }: WaterfallSpan): Look {
  if (refused) return warn(refused === 'halt' ? 'Halted' : 'Refused', 'pause');
  return OUTCOME_LOOKS[unfinished ? 'unfinished' : code];
}

export function Trace({ id, purpose, notice }: { id: string } & PurposeProps): ReactNode {
  const trace = useRead('GET traces/:id', { params: { id }, query: { view: 'waterfall', purpose } });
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
          <span className="id">{id}</span>
          {first && <span className="value">{first.agent}</span>}
          {first && <Moment at={first.started_at} />}
          {first?.prompt_version && <span>Prompt {first.prompt_version}</span>}
        </span>
      }
      actions={notice}
    >
      <Loaded query={trace} what="the trace">
        {() =>
          waterfall && (
            <>
              <div className="split even">
                <TimeSplit time={waterfall.time} />
                <Findings waterfall={waterfall} />
              </div>
              <Spans waterfall={waterfall} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

function TimeSplit({
  time: { totalMs, modelMs, toolMs, otherMs, untimed },
}: Pick<Waterfall, 'time'>): ReactNode {
  const parts = [
    ['model', 'Model', modelMs],
    ['tool', 'Tools', toolMs],
    ['stage', 'Other', otherMs],
  ] as const;
  if (totalMs === 0 && untimed) {
    return (
      <Panel title="Time">
        <Empty title="Not recorded">The source gave these spans no length.</Empty>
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

function Findings({
  waterfall: { spans, firstFailure, hiddenTimeouts, gaps, uncheckedWrites },
}: {
  waterfall: Waterfall;
}): ReactNode {
  const certain = spans.filter(({ repeat }) => repeat === 'certain').length;
  const possible = spans.filter(({ repeat }) => repeat === 'possible').length;
  const findings = [
    ...(certain > 0
      ? [bad(`${count(certain, 'write repeats', 'writes repeat')} an earlier one.`, 'repeat')]
      : []),
    ...(possible > 0 ? [warn(`${count(possible, 'write')} may repeat an earlier one.`, 'repeat')] : []),
    ...(uncheckedWrites > 0
      ? [
          warn(
            `${count(uncheckedWrites, 'write has', 'writes have')} no identity, so repeats were not checked.`,
          ),
        ]
      : []),
    ...(firstFailure ? [bad(`The first failure is in ${firstFailure.name} (${firstFailure.code}).`)] : []),
    ...hiddenTimeouts.map(({ name, lostMs }) =>
      warn(`${name} succeeded after losing ${length(lostMs)} to timeouts.`, 'clock'),
    ),
    ...gaps.map((gap) => warn(`Gap: ${gap}.`)),
  ];
  return (
    <Panel title="Findings">
      <ul className="padded findings" tabIndex={0} aria-label="Findings">
        {(findings.length > 0 ? findings : [good('No failure, repeat or gap.')]).map((look, index) => (
          <li key={index}>
            <Status look={look} />
          </li>
        ))}
      </ul>
    </Panel>
  );
}

function Spans({ waterfall: { spans, time } }: { waterfall: Waterfall }): ReactNode {
  const [opened, open] = useState<string>();
  const start = spans.reduce((first, span) => Math.min(first, span.started_at), Infinity);
  const columns: Column<WaterfallSpan>[] = [
    {
      name: 'Span',
      width: '2fr',
      isWide: true,
      cell: (span) => (
        <div style={{ paddingLeft: `${Math.min(span.depth, MAX_INDENT) * 0.875}rem` }}>
          <button
            className="span-name"
            aria-expanded={opened === span.span_id}
            onClick={() => open(opened === span.span_id ? undefined : span.span_id)}
          >
            <span className={`tag kind ${span.effect ?? ''}`}>{words(span.effect ?? span.kind)}</span>{' '}
            {span.name} {span.retry_count ? <span className="tag">Retry {span.retry_count}</span> : null}
          </button>
          {opened === span.span_id && <Stored span={span} />}
        </div>
      ),
    },
    {
      name: 'Outcome',
      width: '6.5rem',
      cell: (span) => (
        <>
          {span.repeat && <Status look={REPEAT_LOOKS[span.repeat]} />}{' '}
          {!(span.repeat && span.code === 'ok') && <Status look={spanLook(span)} />}
        </>
      ),
    },
    {
      name: 'Took',
      width: '4.5rem',
      cell: (span) => <span className="muted figure">{lengthOf(span)}</span>,
    },
    {
      name: 'When',
      width: '3fr',
      isWide: true,
      head: (
        <span className="axis">
          <span>0</span>
          <span>{length(time.totalMs / 2)}</span>
          <span>{length(time.totalMs)}</span>
        </span>
      ),
      cell: ({ kind, code, isRepeat, started_at, duration_ms }) => (
        <div className="track" role="img" aria-label={`From ${length(started_at - start)}`}>
          <span
            className={`bar ${kind} ${code === 'ok' && !isRepeat ? '' : 'is-failed'}`}
            style={{
              left: percent(started_at - start, time.totalMs),
              width: percent(duration_ms ?? 0, time.totalMs),
            }}
          />
        </div>
      ),
    },
  ];
  const writes = spans.filter(({ effect, refused }) => effect === 'write' && !refused).length;
  return (
    <Panel title="Waterfall" note={`${count(spans.length, 'span')}, ${count(writes, 'write')} sent`}>
      <Table label="Spans" items={spans} columns={columns} keyOf={({ span_id }) => span_id} />
    </Panel>
  );
}

/** What the policy let through of one call. */
function Stored({ span }: { span: WaterfallSpan }): ReactNode {
  const stored = {
    Arguments: fields(span.args) || 'None stored',
    Result: fields(span.result) || 'None stored',
    'Earlier write in': span.repeatsIn !== span.trace_id && span.repeatsIn,
    Dropped: span.dropped.join(', '),
    Model: span.model_version,
    'Asked for': span.asked?.join(', '),
    Tokens: span.input_tokens !== undefined && `${span.input_tokens} in, ${span.output_tokens ?? 0} out`,
  };
  return <Particulars rows={stored} />;
}
