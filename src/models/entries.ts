// What a conversation holds, whatever format it was written in.
import { isRecord, scalarText } from '../policy/data.ts';

export type Fields = Record<string, unknown>;

/** How a call ended. A `denied` call was never sent. */
export interface Outcome {
  code: 'ok' | 'failed' | 'denied';
  value: unknown;
}

export interface CallEntry {
  kind: 'call';
  id: string | undefined;
  name: string;
  /** As the format writes them, which for some is JSON text. */
  args: unknown;
  /** For a format that writes a call and its result as one part. */
  outcome?: Outcome | undefined;
}

export interface ResultEntry {
  kind: 'result';
  id: string | undefined;
  /** Some formats have no ids, and pair a result with its call by the tool's name. */
  name?: string | undefined;
  /** Absent if the result is not final. */
  outcome: Outcome | undefined;
}

export type Entry =
  | CallEntry
  | ResultEntry
  /** The call is not sent until somebody approves it. */
  | { kind: 'approval-request'; id: string | undefined; callId: string | undefined }
  | { kind: 'approval'; id: string | undefined; isApproved: boolean }
  /** Something that may be a call or a result, and cannot be read. `cause` quotes no data. */
  | { kind: 'unplaced'; cause: string };

export type Role = 'system' | 'user' | 'model' | 'tool';

export interface Message {
  role: Role;
  /** Text, or a list of parts. */
  content?: unknown;
  /** What the message holds outside its content. */
  entries: readonly Entry[];
}

/**
 * How one format writes a conversation. Frameworks put one format's parts in another's messages, so the two
 * are read apart. Each method gives nothing for what is not of this format.
 */
export interface Dialect {
  readMessage?(message: Fields): Message | undefined;
  readPart?(part: Fields): readonly Entry[] | undefined;
}

export const NO_ENTRIES: readonly Entry[] = [];

export function call(id: unknown, name: unknown, args: unknown, outcome?: Outcome): Entry {
  return typeof name === 'string' && name !== ''
    ? { kind: 'call', id: idOf(id), name, args, outcome }
    : unplaced('a call names no tool');
}

export function result(id: unknown, outcome: Outcome | undefined, name?: unknown): Entry {
  return { kind: 'result', id: idOf(id), name: scalarText(name), outcome };
}

export function unplaced(cause: string): Entry {
  return { kind: 'unplaced', cause };
}

export function idOf(id: unknown): string | undefined {
  return scalarText(id) || undefined;
}

/** The outcome of a call that was answered with this content. */
export function returned(content: unknown, hasFailed = false): Outcome {
  return { code: hasFailed ? 'failed' : 'ok', value: textOrData(content) };
}

export const DENIED: Outcome = { code: 'denied', value: undefined };

/** The marks that frameworks put on a result whose format has none of its own. */
export function isMarkedAsError({ is_error, isError, status }: Fields): boolean {
  return is_error === true || isError === true || status === 'error' || status === 'failed';
}

const TEXT_TYPES = new Set<unknown>(['text', 'input_text', 'output_text']);

function isTextPart(part: unknown): part is { text: string } {
  if (!isRecord(part) || typeof part.text !== 'string') return false;
  return TEXT_TYPES.has(part.type) || Object.keys(part).length === 1;
}

/** Every provider takes text as a string or as a list of parts. */
export function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === 'string' ? content : '';
  return content
    .filter(isTextPart)
    .map(({ text }) => text)
    .join('');
}

function textOrData(content: unknown): unknown {
  return Array.isArray(content) && content.some(isTextPart) ? textOf(content) : (content ?? null);
}

export function recordsIn(list: unknown): Fields[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}
