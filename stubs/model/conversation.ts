import { type CallEntry, type TranscriptEntry, textOf } from '../../src/models/entries.ts';
import { isRecord, jsonOrText } from '../../src/data.ts';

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

/** What a model may do after a tool's error, other than repeat the call. */
export type Reaction = 'rewords' | 'mints-key' | 'checks-first' | 'gives-up';

/** A model's move, and those that it might make instead. The search tries each. */
export type ModelDecision = Move & { instead?: Partial<Record<Reaction, Move>> };

/** A model keeps no state: its next move follows from the conversation alone. */
export type Decide = (conversation: Conversation) => ModelDecision;

// OpenAI's formats cannot mark a result as an error, so frameworks send a bare message, and a model reads it.
const READS_AS_FAILURE =
  /^error|\b(errors?|exception|failed|timed out|timeout|aborted|terminated|unexpected|unterminated|in JSON)\b/i;

/** A tool's result as a model reads it. `made` is the call that it answers. */
export function resultOf(
  made: { name: string; args: unknown } | undefined,
  text: string,
  isError = false,
): ToolResult {
  const value = jsonOrText(text);
  const args = jsonOrText(made?.args);
  const readsAsFailure = isRecord(value)
    ? Boolean(value.error ?? value.isError)
    : typeof value === 'string' && READS_AS_FAILURE.test(value);
  return {
    tool: made?.name ?? '',
    args: isRecord(args) ? args : {},
    value,
    failed: isError || readsAsFailure,
  };
}

/** The results among a request's entries, each with the latest call of its id. */
export function resultsOf(entries: readonly TranscriptEntry[]): ToolResult[] {
  const made = new Map<unknown, CallEntry>();
  return entries.flatMap((entry) => {
    if (entry.kind === 'call') made.set(entry.id, entry);
    if (entry.kind !== 'result') return [];
    return [resultOf(made.get(entry.id), textOf(entry.outcome?.value), entry.outcome?.code === 'failed')];
  });
}
