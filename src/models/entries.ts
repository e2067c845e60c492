// What a conversation holds, whatever format it was written in.
import { isRecord, scalarText } from '../data.ts';

export type Fields = Record<string, unknown>;

/** How a call ended. A `denied` call was never sent. */
export interface CallResult {
  code: 'ok' | 'failed' | 'denied';
  value: unknown;
  /** Present if the result says how long the tool ran. */
  durationMs?: number | undefined;
}

export interface CallEntry {
  kind: 'call';
  id: string | undefined;
  name: string;
  /** As the format writes them, which for some is JSON text. */
  args: unknown;
  /** For a format that writes a call and its result as one part. */
  outcome?: CallResult | undefined;
}

export interface ResultEntry {
  kind: 'result';
  id: string | undefined;
  /** Some formats have no ids, and pair a result with its call by the tool's name. */
  name?: string | undefined;
  /** Absent if the result is not final. */
  outcome: CallResult | undefined;
  /** The one reply to all the calls of a turn. */
  isForAll?: boolean;
}

export type TranscriptEntry =
  | CallEntry
  | ResultEntry
  /** The call is not sent until somebody approves it. */
  | { kind: 'approval-request'; id: string | undefined; callId: string | undefined }
  | { kind: 'approval'; id: string | undefined; isApproved: boolean }
  /** The model was asked again within one message. */
  | { kind: 'step' }
  /** Something that may be a call or a result, and cannot be read. `cause` quotes no data. */
  | { kind: 'unplaced'; cause: string };

export type MessageRole = 'system' | 'user' | 'model' | 'tool';

export interface Message {
  role: MessageRole;
  /** Text, or a list of parts. */
  content?: unknown;
  /** What the message holds outside its content. */
  entries: readonly TranscriptEntry[];
  /** It is one of several pieces of a turn, and not a turn of its own. */
  isPiece?: boolean;
  /** Messages with one id are copies, or parts, of one message. */
  id?: string | undefined;
  /** As it is written. */
  time?: unknown;
  model?: string | undefined;
}

/**
 * How one format writes a conversation. Frameworks put one format's parts in another's messages, so the two
 * are read apart. Each method gives nothing for what is not of this format.
 */
export interface Dialect {
  readMessage?(message: Fields): Message | undefined;
  readPart?(part: Fields): readonly TranscriptEntry[] | undefined;
  /** The messages in the body of a response. */
  messagesOfAnswer?(answer: Fields): unknown[] | undefined;
}

export const NO_ENTRIES: readonly TranscriptEntry[] = [];

export function call(id: unknown, name: unknown, args: unknown, outcome?: CallResult): TranscriptEntry {
  return typeof name === 'string' && name !== ''
    ? { kind: 'call', id: idOf(id), name, args, outcome }
    : unplaced('a call names no tool');
}

export function result(id: unknown, outcome: CallResult | undefined, name?: unknown): ResultEntry {
  return { kind: 'result', id: idOf(id), name: idOf(name), outcome };
}

/** A call that is not sent unless an approval or a result follows. */
export function heldCall(id: unknown, name: unknown, args: unknown): TranscriptEntry[] {
  const made = call(id, name, args);
  return made.kind === 'call' ? [made, { kind: 'approval-request', id: made.id, callId: made.id }] : [made];
}

export function unplaced(cause: string): TranscriptEntry {
  return { kind: 'unplaced', cause };
}

export function idOf(id: unknown): string | undefined {
  return scalarText(id) || undefined;
}

/** The outcome of a call that was answered with this content. */
export function returned(content: unknown, hasFailed = false): CallResult {
  return { code: hasFailed ? 'failed' : 'ok', value: textOrData(content) };
}

export const DENIED: CallResult = { code: 'denied', value: undefined };

/** The marks that frameworks put on a result whose format has none of its own. */
export function isMarkedAsError({ is_error, isError, status, error, success, metadata }: Fields): boolean {
  if (is_error === true || isError === true || status === 'error' || status === 'failed') return true;
  const hasError = error && typeof error === 'object' ? Object.keys(error).length > 0 : Boolean(error);
  return (
    hasError || success === false || (isRecord(metadata) && (metadata.is_error ?? metadata.isError) === true)
  );
}

const TEXT_TYPES = new Set<unknown>(['text', 'input_text', 'output_text']);

function textOfPart(part: unknown): string | undefined {
  if (!isRecord(part)) return undefined;
  const text = TEXT_TYPES.has(part.type)
    ? (part.text ?? part.value)
    : Object.keys(part).length === 1 && part.text;
  return typeof text === 'string' ? text : undefined;
}

/** Every provider takes text as a string or as a list of parts. */
export function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === 'string' ? content : '';
  return content.map(textOfPart).join('');
}

function textOrData(content: unknown): unknown {
  const hasText = Array.isArray(content) && content.some((part) => textOfPart(part) !== undefined);
  return hasText ? textOf(content) : (content ?? null);
}
