// How an attempt's span ends: at once with its result, or when the stream that it returned does.
import { readAnswer, StreamFold } from '../models/wires.ts';
import type { Code, StreamKind } from '../policy/event.ts';
import type { RawAnswer } from '../policy/event-builder.ts';
import { type Act, isWrite } from '../policy/halt.ts';
import { asDeclared, type Attempt, Reported } from './attempt.ts';
import type { Cutoff } from './cutoff.ts';
import { codeOfError, showsNoEffect } from './errors.ts';
import { follow } from './streams/follow.ts';
import type { Follower, StreamEnd } from './streams/follower.ts';
import { resultOfStream, streamKindOf } from './streams/kinds.ts';
import type { CallEnding, Span } from './trace.ts';

const OK: CallEnding = { code: 'ok' };

type Recorder = Pick<Follower, 'onValue'> & { onEnd: (end: Exclude<StreamEnd, { kind: 'threw' }>) => void };

/** What governs an attempt for as long as its stream lasts. */
export type StreamControls = Pick<Follower, 'signal' | 'step' | 'stepNow'> & {
  onEnd?: (() => void) | undefined;
};

/** Ends the span of an attempt that has returned something other than a stream. */
export function settle(span: Span, attempt: Attempt<unknown>, result: unknown): void {
  if (result instanceof Reported) span.end(result.ending, result.result, result.answer);
  else if (attempt.act.kind === 'model') span.end(OK, undefined, asRebuilt(attempt, answerIn(result)));
  else span.end(attempt.act.kind === 'run' ? OK : endingOf(span, attempt, result), result);
}

/** Ends the span of an attempt that has thrown. */
export function settleError(span: Span, act: Act, error: unknown, cutoff: Pick<Cutoff, 'signal'>): void {
  // A tool that was cut off may still have taken effect, which is what `timeout` means.
  if (act.kind === 'tool' && cutoff.signal.aborted) span.end({ code: 'timeout' });
  else span.end({ code: codeOfError(error, act), hadNoEffect: showsNoEffect(error) });
}

/** The kind of stream that a call has returned. A run's result is the agent's own business. */
export function streamIn({ act }: Attempt<unknown>, result: unknown): StreamKind | undefined {
  return act.kind === 'run' ? undefined : streamKindOf(result);
}

/** Gives the stream that the agent is to read. The span ends when it does. */
export function settleStream<Result>(
  span: Span,
  attempt: Attempt<Result>,
  stream: Result,
  kind: StreamKind,
  controls: StreamControls,
): Result {
  const recorder = (attempt.act.kind === 'model' ? modelRecorder : toolRecorder)(span, attempt, kind);
  const onEnd = (end: StreamEnd): void => {
    controls.onEnd?.();
    if (end.kind === 'threw') settleError(span, attempt.act, end.error, controls);
    else recorder.onEnd(end);
  };
  return asDeclared(follow(asDeclared(stream), { ...controls, onValue: recorder.onValue, onEnd }));
}

function toolRecorder(span: Span, attempt: Attempt<unknown>, stream: StreamKind): Recorder {
  let last: unknown;
  return {
    onValue: (value) => void (last = value),
    onEnd(end) {
      const result = resultOfStream(last, end.kind === 'done' ? end.returned : undefined);
      const isUnknown = end.kind === 'left' && isWrite(attempt.act);
      span.end({ ...(isUnknown ? { code: 'timeout' } : endingOf(span, attempt, result)), stream }, result);
    },
  };
}

function modelRecorder(span: Span, attempt: Attempt<unknown>, stream: StreamKind): Recorder {
  const fold = new StreamFold();
  const { chunksIn = (value: unknown) => [value] } = attempt.adapter ?? {};
  return {
    onValue(value) {
      try {
        for (const chunk of chunksIn(value)) fold.add(chunk);
      } catch {
        // A chunk that cannot be read must not cost the agent its answer.
      }
    },
    onEnd({ kind }) {
      const { answer, end } = fold;
      const isCut = kind === 'done' && answer.wire !== undefined && end === undefined;
      const code: Code = isCut || end === 'failed' ? 'failed' : 'ok';
      // A client throws at a provider's error, and so does a replay of an event that names no stream.
      span.end(
        { code, stream: end === 'failed' ? undefined : stream },
        undefined,
        asRebuilt(attempt, answer),
      );
    },
  };
}

function endingOf({ trace }: Span, { call }: Attempt<unknown>, result: unknown): CallEnding {
  const code = trace.builder.codeOfResult(call.name, result);
  return code === 'ok' ? OK : { code, returned_failure: true };
}

function answerIn(result: unknown): RawAnswer {
  try {
    return readAnswer(result) ?? {};
  } catch {
    // A getter that throws must not cost the agent its answer.
    return {};
  }
}

/** An answer is `custom` if the agent rebuilds it itself. Only it knows what a text means, so a text names no tools. */
function asRebuilt({ rebuild }: Attempt<unknown>, answer: RawAnswer): RawAnswer {
  return rebuild ? { ...(answer.wire === 'text' ? {} : answer), wire: 'custom' } : answer;
}
