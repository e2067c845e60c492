import { type CallEntry, type TranscriptEntry, textOf } from '../../src/models/entries.ts';
import { isRecord, jsonOrText } from '../../src/data.ts';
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
export type Decide = (conversation: Conversation) => ModelDecision;

/** A request's tool calls and results, as a wire format has read them. */
export interface Transcript extends Omit<Conversation, 'results'> {
  entries: readonly TranscriptEntry[];
}

/** A tool's result as it was sent. `made` is the call that it answers. */
export interface SentResult {
  made: { id?: string | undefined; name: string; args: unknown } | undefined;
  text: string;
  isMarkedAsError: boolean;
}

/** The results among a request's entries, each with the latest call of its id, and the ids of the calls that have none. */
export function pairUp(entries: readonly TranscriptEntry[]): {
  results: SentResult[];
  unanswered: unknown[];
} {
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
  return { results, unanswered: [...unanswered] };
}

/** A tool's result as a model reads it. */
export function resultOf(
  made: SentResult['made'],
  text: string,
  isMarkedAsError = false,
  evidence?: Evidence,
): ToolResult {
  const value = jsonOrText(text);
  const sent = jsonOrText(made?.args);
  const args = isRecord(sent) ? sent : {};
  return {
    tool: made?.name ?? '',
    args,
    value,
    failed: isMarkedAsError || readsAsFailure(value, args, evidence),
  };
}
