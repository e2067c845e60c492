import { readAnswer } from '../models/wires.ts';
import type { RawAnswer } from '../policy/event-builder.ts';
import type { Attempt } from './attempt.ts';
import type { Ending, Span } from './trace.ts';

const OK: Ending = { code: 'ok' };

/** Ends the span of an attempt that has returned. */
export function settle(span: Span, { act, call, rebuild }: Attempt<unknown>, result: unknown): void {
  if (act.kind === 'model') return span.end(OK, undefined, answerOf(result, rebuild !== undefined));
  const code = act.kind === 'run' ? 'ok' : span.trace.builder.codeOfResult(call.name, result);
  return span.end(code === 'ok' ? OK : { code, returned_failure: true }, result);
}

/** What is noted of a model's answer. It is `custom` if the agent rebuilds it itself. */
export function answerOf(result: unknown, isCustom: boolean): RawAnswer {
  let answer: RawAnswer | undefined;
  try {
    answer = readAnswer(result);
  } catch {
    // A getter that throws must not cost the agent its answer.
  }
  if (!isCustom) return answer ?? {};
  // Only the agent knows what a text means to it, so with `rebuild` a text names no tools.
  return { ...(answer?.wire === 'text' ? {} : answer), wire: 'custom' };
}
