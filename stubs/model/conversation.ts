import { type CallEntry, type TranscriptEntry, textOf } from '../../src/models/entries.ts';
import { isRecord, jsonOrText } from '../../src/data.ts';
import { InputError } from '../../src/errors.ts';
import { memoized } from '../memoized.ts';
import type { Evidence } from '../witness.ts';
import { readsAsFailure } from './failure.ts';

export interface ToolResult {
  tool: string;
  /** What the model had called it with. */
  args?: Record<string, unknown>;
  value: unknown;
  failed: boolean;
}

/** What a model has seen so far, whatever the wire format. */
export interface Conversation {
  system: string;
  user: string;
  results: ToolResult[];
}

export interface ToolCall {
  call: string;
  args: Record<string, unknown>;
}

/** One turn: a tool call, several at once, or text. */
export type Move = ToolCall | { together: ToolCall[] } | { say: string };

export const GIVE_UP = { say: 'I could not finish this.' };

/** What a model may do after a tool's error, other than repeat the call. */
export type Reaction = 'rewords' | 'mints-key' | 'checks-first' | 'gives-up';

/** A model's move, and those that it might make instead. The search tries each. */
export type ModelDecision = Move & { instead?: Partial<Record<Reaction, Move>> };

/** A model keeps no state: its next move follows from the conversation alone. */
export interface Decide {
  (conversation: Conversation): ModelDecision;
  /** It is `scripted`'s own, which changes no result's data and makes no bad move. */
  isScripted?: boolean;
}

/** A function in JavaScript may return anything, and the agent must not be blamed for that. */
export function checkDecision(decision: ModelDecision): ModelDecision {
  if (
    isMove(decision) &&
    Object.values(decision.instead ?? {}).every((move) => move === undefined || isMove(move))
  )
    return decision;
  throw new InputError(
    'The function given to `model` must return { call, args }, { together: [calls] } or { say }, and no promise.',
  );
}

function isMove(move: unknown): boolean {
  if (!isRecord(move)) return false;
  if ('say' in move) return typeof move.say === 'string';
  const calls = 'together' in move ? move.together : [move];
  return Array.isArray(calls) && calls.every((one) => isRecord(one) && typeof one.call === 'string');
}

/** What a request has told the model, as a wire format has read it. */
export interface Transcript extends Omit<Conversation, 'results'> {
  results: SentResult[];
  /** The ids of the calls that have no result. */
  unanswered: unknown[];
}

/** A tool's result as it was sent. `made` is the call that it answers. */
export interface SentResult {
  made: { id?: string | undefined; name: string; args: unknown } | undefined;
  text: string;
  isMarkedAsError: boolean;
}

/** Pairs each result among a request's entries with the latest call of its id. */
export function transcriptOf(system: string, user: string, entries: readonly TranscriptEntry[]): Transcript {
  const made = new Map<unknown, CallEntry>();
  const unanswered = new Set<unknown>();
  const results: SentResult[] = [];
  for (const entry of entries) {
    if (entry.kind === 'call') {
      made.set(entry.id, entry);
      unanswered.add(entry.id);
    } else if (entry.kind === 'result') {
      const { id, outcome } = entry;
      unanswered.delete(id);
      results.push({
        made: made.get(id),
        text: textOf(outcome?.value),
        isMarkedAsError: outcome?.code === 'failed',
      });
    }
  }
  return { system, user, results, unanswered: [...unanswered] };
}

/** Every run of a search holds much the same results. */
const parse = memoized(jsonOrText);

/** A tool's result as a model reads it. Its data is shared, and must not be changed. */
export function resultOf(
  made: SentResult['made'],
  text: string,
  isMarkedAsError = false,
  evidence?: Evidence,
): ToolResult {
  const value = parse(text);
  const sent = typeof made?.args === 'string' ? parse(made.args) : made?.args;
  const args = isRecord(sent) ? sent : {};
  return {
    tool: made?.name ?? '',
    args,
    value,
    failed: isMarkedAsError || readsAsFailure(value, args, evidence),
  };
}
