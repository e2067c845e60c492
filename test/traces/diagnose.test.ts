import { expect, test } from 'vitest';
import { examine } from '../../src/traces/examine.ts';
import { treeOf } from '../../src/traces/tree.ts';

/** A trace from rows of [name, kind, start, duration, more]. The first is the root, and the others' parent. */
const trace = (id, rows) =>
  rows.map(([name, kind, started_at, duration_ms, more], seq) => ({
    trace_id: id,
    span_id: `s${seq}`,
    parent_id: seq === 0 ? undefined : 's0',
    agent: 'bot',
    code: 'ok',
    wire: 'text',
    args: {},
    result: {},
    dropped: [],
    seq,
    name,
    kind,
    started_at,
    duration_ms,
    ...more,
  }));
const RUN = ['bot', 'run', 0, 100];

test('stages are linked under their parents, in whatever order they arrive, orphans and loops too', () => {
  const events = trace('t', [
    RUN,
    ['first', 'stage', 0, 1],
    ['second', 'stage', 0, 1],
    ['child', 'tool', 0, 1, { parent_id: 's1' }],
    ['orphan', 'tool', 0, 1, { parent_id: 'lost' }],
    ['loop', 'stage', 0, 1, { parent_id: 's5' }],
  ]);
  expect(
    treeOf(events.toReversed())
      .map(({ event, depth }) => `${depth} ${event.name}`)
      .join(),
  ).toBe('0 bot,1 first,2 child,1 second,0 orphan,0 loop');
});

test('the first failure is the cause, and not the spans that failed because of it', () => {
  const events = trace('t', [
    [...RUN, { code: 'failed' }],
    ['plan', 'stage', 0, 50, { code: 'failed' }],
    ['lookup', 'tool', 1, 9, { parent_id: 's1', code: 'denied' }],
    ['later', 'tool', 60, 1, { code: 'failed' }],
  ]);
  expect(examine(events).firstFailure).toMatchObject({
    name: 'lookup',
    code: 'denied',
    within: ['bot', 'plan'],
  });
});

test('time is split between the model and tools, and calls that overlap count once', () => {
  const events = trace('t', [RUN, ['gpt', 'model', 0, 30], ['a', 'tool', 30, 40], ['b', 'tool', 40, 50]]);
  expect(examine(events).time).toEqual({ totalMs: 100, modelMs: 30, toolMs: 60, otherMs: 10, untimed: 0 });
});

test('a timeout is hidden only if the same call then succeeded', () => {
  const lookup = (id, code) => ['lookup', 'tool', 0, 20, { args: { id }, code }];
  const events = trace('t', [
    RUN,
    lookup(1, 'timeout'),
    lookup(2, 'timeout'),
    lookup(1, 'timeout'),
    lookup(1, 'ok'),
    lookup(3, 'ok'),
  ]);
  expect(examine(events)).toMatchObject({
    outcome: 'ok',
    hiddenTimeouts: [{ spanId: 's1', timeouts: 2, lostMs: 40 }],
  });
});

test('a trace can be replayed, or the field that prevents it is named', () => {
  const replayOf = (dropped) => examine(trace('t', [RUN, ['lookup', 'tool', 0, 1, { dropped }]])).replay;
  expect(replayOf([])).toMatchObject({ possible: true, obstacles: [] });
  expect(replayOf(['args.id', 'result'])).toMatchObject({
    possible: false,
    obstacles: [
      'lookup: args.id broke its type and was dropped.',
      'lookup: the source did not record its result.',
    ],
  });
});
