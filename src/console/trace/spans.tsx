import { type ReactNode, useState } from 'react';
import type { Waterfall, WaterfallSpan } from '../../server/console/waterfall.ts';
import { count } from '../../wording.ts';
import { length, percent, words } from '../parts/format.ts';
import { Panel } from '../parts/page.tsx';
import { Particulars } from '../parts/particulars.tsx';
import { type Column, Table } from '../parts/rows.tsx';
import { type Look, Status, warn } from '../parts/status.tsx';
import { Values } from '../parts/values.tsx';
import { OUTCOME_LOOKS, REPEAT_LOOKS } from './looks.ts';

const MAX_INDENT = 8;

/** Whether the source timed none of the calls, as a transcript does not. */
export function isUntimed({ modelMs, toolMs, untimed }: Waterfall['time']): boolean {
  return untimed > 0 && modelMs + toolMs === 0;
}

/** @param marked The spans that a finding has led to. The first is opened. */
export function Spans({ waterfall, marked }: { waterfall: Waterfall; marked: string[] }): ReactNode {
  const { spans } = waterfall;
  const [opened, open] = useState(marked[0]);
  const columns: Column<WaterfallSpan>[] = [
    {
      name: 'Span',
      width: '2fr',
      isWide: true,
      cell: (span) => (
        <button
          className="span-name"
          style={{ paddingLeft: `${Math.min(span.depth, MAX_INDENT) * 0.875}rem` }}
          aria-expanded={opened === span.span_id}
          onClick={() => open(opened === span.span_id ? undefined : span.span_id)}
        >
          <span className={`tag kind ${span.effect ?? ''}`}>{words(span.effect ?? span.kind)}</span>{' '}
          {span.name} {span.retry_count ? <span className="tag">Retry {span.retry_count}</span> : null}
        </button>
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
    ...(isUntimed(waterfall.time) ? [orderColumn(waterfall)] : timeColumns(waterfall)),
  ];
  const writes = spans.filter(({ effect, refused }) => effect === 'write' && !refused).length;
  return (
    <Panel title="Waterfall" note={`${count(spans.length, 'span')}, ${count(writes, 'write')} sent`}>
      <Table
        label="Spans"
        items={spans}
        columns={columns}
        keyOf={({ span_id }) => span_id}
        isMarked={({ span_id }) => marked.includes(span_id)}
        below={(span) => opened === span.span_id && <Stored span={span} />}
      />
    </Panel>
  );
}

function timeColumns({ spans, time: { totalMs } }: Waterfall): Column<WaterfallSpan>[] {
  const start = spans.reduce((first, span) => Math.min(first, span.started_at), Infinity);
  return [
    {
      name: 'Took',
      width: '4.5rem',
      cell: ({ duration_ms }) => (
        <span className="muted figure">{duration_ms === undefined ? 'unknown' : length(duration_ms)}</span>
      ),
    },
    {
      name: 'When',
      width: '3fr',
      isWide: true,
      head: (
        <span className="axis">
          <span>0</span>
          <span>{length(totalMs / 2)}</span>
          <span>{length(totalMs)}</span>
        </span>
      ),
      cell: (span) => (
        <Bar
          span={span}
          label={`From ${length(span.started_at - start)}`}
          left={percent(span.started_at - start, totalMs)}
          width={percent(span.duration_ms ?? 0, totalMs)}
        />
      ),
    },
  ];
}

function orderColumn({ spans }: Waterfall): Column<WaterfallSpan> {
  const places = new Map(spans.toSorted((a, b) => a.seq - b.seq).map((span, place) => [span, place]));
  return {
    name: 'Order',
    width: '3fr',
    isWide: true,
    cell(span) {
      const place = places.get(span) ?? 0;
      const [left, width] = [percent(place, spans.length), percent(1, spans.length)];
      return <Bar span={span} label={`Number ${place + 1}`} left={left} width={width} />;
    },
  };
}

function Bar({
  span,
  label,
  ...style
}: {
  span: WaterfallSpan;
  label: string;
  left: string;
  width: string;
}): ReactNode {
  return (
    <div className="track" role="img" aria-label={label}>
      <span
        className={`bar ${span.kind} ${span.code === 'ok' && !span.isRepeat ? '' : 'is-failed'}`}
        style={style}
      />
    </div>
  );
}

function spanLook({ refused, unfinished, code }: WaterfallSpan): Look {
  if (refused) return warn(refused === 'halt' ? 'Halted' : 'Refused', 'pause');
  return OUTCOME_LOOKS[unfinished ? 'unfinished' : code];
}

/** What the policy let through of one call. */
function Stored({ span }: { span: WaterfallSpan }): ReactNode {
  const stored = {
    Arguments: <Values of={span.args} />,
    Result: <Values of={span.result} />,
    Dropped: span.dropped.join(', '),
    Model: span.model_version,
    'Asked for': span.asked?.join(', '),
    Tokens: span.input_tokens !== undefined && `${span.input_tokens} in, ${span.output_tokens ?? 0} out`,
  };
  return <Particulars rows={stored} />;
}
