// Reads a message of any dialect, and accounts for every part of it.
import { isRecord, jsonOrText } from '../data.ts';
import { aiSdkUi } from './ai-sdk-ui.ts';
import { aiSdk } from './ai-sdk.ts';
import { anthropic } from './anthropic.ts';
import { bedrock } from './bedrock.ts';
import {
  type Dialect,
  type TranscriptEntry,
  type Fields,
  idOf,
  type Message,
  NO_ENTRIES,
  textOf,
  unplaced,
} from './entries.ts';
import { gemini } from './gemini.ts';
import { langchain } from './langchain.ts';
import { callsOf, openaiChat } from './openai-chat.ts';
import { openaiResponses } from './openai-responses.ts';
import { sharegpt } from './sharegpt.ts';
import { callsInText, resultsInText } from './tagged-text.ts';

/** The first that knows a message reads it, so those that only look at its role come last. */
const DIALECTS: readonly Dialect[] = [
  openaiResponses,
  aiSdkUi,
  gemini,
  langchain,
  openaiChat,
  sharegpt,
  anthropic,
  aiSdk,
  bedrock,
];

const CALL_WORDS = /tool|function|call|invo[ck]/i;
/** The types of part, and the keys of a part with no type, that hold something said or shown. */
const SAID_OR_SHOWN =
  /text|image|audio|video|file|document|media|data|think|thought|reasoning|refusal|source|citation|search_?result|cache|guard|container_upload|compaction|fallback/i;
/** Parts that tell a model which tools there are. */
const TOOL_LISTS = new Set<unknown>([
  'tool_reference',
  'tool_addition',
  'tool_removal',
  'mcp_tool_listing',
  'mcp_list_tools',
]);
const CALL_KEYS = /^(tool|function)_?(calls?|uses?|invocations?|results?|responses?|outputs?)$/i;

/** Whether this is a message of a known dialect, and not some other record with a `role`. */
export function isMessage(value: unknown): value is Fields {
  if (!isRecord(value)) return false;
  const message = firstOf((dialect) => dialect.readMessage?.(value));
  return (
    message !== undefined && (message.content !== undefined || message.entries.length > 0 || !value.role)
  );
}

/**
 * A message with all its calls and results among its `entries`, and an `unplaced` entry for whatever else may be one.
 * @param readsText Whether calls may be written into the text. In a coding agent's log, such text is only talk.
 */
export function readMessage(raw: unknown, readsText = true): Message {
  if (!isRecord(raw)) return { role: 'user', entries: [unplaced('a message is not an object')] };
  // The Claude Agent SDK and its like put each message in an envelope.
  if (isRecord(raw.message) && raw.content === undefined)
    return readMessage({ role: raw.role ?? raw.type, timestamp: raw.timestamp, ...raw.message }, readsText);
  const message = firstOf((dialect) => dialect.readMessage?.(raw)) ?? strangerOf(raw);
  const entries = entriesOf(message, readsText);
  return {
    role: message.role,
    content: message.content,
    entries:
      entries.length === 0 && hasCallKey(raw)
        ? [unplaced('a message holds calls or results in an unknown field')]
        : entries,
    isPiece: message.isPiece === true,
    id: message.id ?? idOf(raw.id),
    time: raw.timestamp ?? raw.createdAt ?? raw.created_at,
    model: message.model ?? idOf(raw.model),
  };
}

/** The messages in the body of a response, or nothing if it is not one. */
export function messagesOfAnswer(answer: unknown): unknown[] | undefined {
  return isRecord(answer) ? firstOf((dialect) => dialect.messagesOfAnswer?.(answer)) : undefined;
}

/** Whether something of an unknown kind has a call's words in its type or its keys. */
export function looksLikeCall(fields: Fields): boolean {
  return CALL_WORDS.test(idOf(fields.type) ?? '') || 'call_id' in fields || hasCallKey(fields);
}

function firstOf<T>(read: (dialect: Dialect) => T | undefined): T | undefined {
  for (const dialect of DIALECTS) {
    const value = read(dialect);
    if (value !== undefined) return value;
  }
  return undefined;
}

/** Agents in a group chat speak under roles of their own. */
function strangerOf(raw: Fields): Message {
  const speaker = raw.role ?? raw.from;
  if (typeof speaker === 'string' && !CALL_WORDS.test(speaker))
    return { role: 'user', content: raw.content ?? raw.value, entries: callsOf(raw) };
  if ('subtype' in raw && (raw.type === 'system' || raw.type === 'result'))
    return { role: 'system', entries: NO_ENTRIES };
  const cause =
    raw.type === 'item_reference'
      ? 'an item is only a reference to one that OpenAI stores'
      : 'a message is of an unknown kind';
  return { role: 'user', entries: [unplaced(cause)] };
}

function entriesOf({ role, content, entries }: Message, readsText: boolean): readonly TranscriptEntry[] {
  if (role === 'tool') {
    // With no id of its own, the message may only be a wrapper around the results.
    const [own] = entries;
    if (own?.kind !== 'result' || own.id !== undefined) return entries;
    const parts = partsOf(content);
    if (parts.some((part) => isRecord(part) && readKnownPart(part))) return parts.flatMap(readPart);
    const tagged = resultsInText(textOf(content));
    return tagged.length > 0 ? tagged : entries;
  }
  const inParts = partsOf(content).flatMap(readPart);
  if (inParts.length > 0) return entries.length > 0 ? merged(inParts, entries) : inParts;
  if (entries.length > 0 || !readsText || role === 'system') return entries;
  return role === 'model' ? callsInText(textOf(content)) : resultsInText(textOf(content));
}

/** LangChain keeps the provider's block beside its own copy of the call, which has the whole arguments. */
function merged(inParts: readonly TranscriptEntry[], own: readonly TranscriptEntry[]): TranscriptEntry[] {
  const left = [...own];
  const ordered = inParts.map((entry) => {
    if (entry.kind !== 'call') return entry;
    const at = left.findIndex(
      (copy) => copy.kind === 'call' && (entry.id ? copy.id === entry.id : copy.name === entry.name),
    );
    return (at >= 0 && left.splice(at, 1)[0]) || entry;
  });
  return [...ordered, ...left];
}

function partsOf(content: unknown): readonly unknown[] {
  if (Array.isArray(content)) return content;
  if (!isRecord(content)) return [];
  if (Array.isArray(content.parts)) return content.parts;
  // Any other object is a structured answer.
  return readKnownPart(content) || looksLikeCall(content) ? [content] : [];
}

function readKnownPart(part: Fields): readonly TranscriptEntry[] | undefined {
  return firstOf((dialect) => dialect.readPart?.(part));
}

function readPart(part: unknown): readonly TranscriptEntry[] {
  if (Array.isArray(part)) return part.flatMap(readPart);
  if (!isRecord(part) || part.type === 'text') return NO_ENTRIES;
  return (
    readKnownPart(part) ?? (isSaidOrShown(part) ? NO_ENTRIES : [unplaced('a block is of an unknown type')])
  );
}

function isSaidOrShown(part: Fields): boolean {
  const { type } = part;
  if (typeof type === 'string' && (type.startsWith('data-') || TOOL_LISTS.has(type))) return true;
  // Python's SDKs write every key, and null for those that are not set.
  const names = typeof type === 'string' ? [type] : Object.keys(part).filter((key) => part[key] !== null);
  if (names.some((name) => CALL_WORDS.test(name))) return false;
  return names.length === 0 || names.some((name) => SAID_OR_SHOWN.test(name));
}

function hasCallKey(fields: Fields): boolean {
  for (const key in fields) {
    if (!CALL_KEYS.test(key)) continue;
    const value = jsonOrText(fields[key]);
    if (typeof value === 'object' && value !== null && Object.keys(value).length > 0) return true;
  }
  return false;
}
