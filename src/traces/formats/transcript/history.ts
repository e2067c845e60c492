// The marks by which a conversation is known when a later record holds it again.
import { crc32 } from 'node:zlib';
import { type CallEntry, type Message, textOf } from '../../../models/entries.ts';
import { jsonOrText } from '../../../data.ts';
import { sortingKeys } from './conversation-id.ts';
import type { ConversationRecord } from './record.ts';

export interface ConversationHistory {
  /** Its labels and its first words, which any record that continues it shares. */
  opening: string;
  /** For each message that says something, a checksum of the conversation up to it. */
  sums: number[];
  /** Where those messages are in the record. */
  places: number[];
  /** The calls of a request whose ids a provider minted. */
  minted: { key: string; place: number }[];
  /** The record says which conversation it is of. */
  isNamed: boolean;
}

const NAMES = /^((conversation|session|thread|chat|trace|run)_?)?id$/i;
/** Beside an answer, these may name the one request. */
const REQUEST_NAMES = /^(id|trace|run)/i;
/** Conversations that differ in these are not one, though several may share them. */
const OWNERS = /^((work|task|user|customer)_?id|trial)$/i;
/** A provider mints a long id for each call. A short one is a count, which every conversation starts again. */
const MIN_MINTED_ID_LENGTH = 16;

/** Nothing for a record that gives no reason to think that another continues it. */
export function historyOf(
  conversation: ConversationRecord,
  messages: readonly Message[],
): ConversationHistory | undefined {
  const { labels, isRequest, isExchange, previousAnswerId = '' } = conversation;
  const keys = Object.keys(labels).filter((key) => labels[key] !== null);
  const names = keys.filter((key) => NAMES.test(key) && !(isExchange && REQUEST_NAMES.test(key)));
  const isNamed = names.length > 0;
  if (!isRequest && !isNamed && !messages.some(hasCallId)) return undefined;

  const owners = [...names, ...keys.filter((key) => OWNERS.test(key))].toSorted();
  const scope = owners.map((key) => JSON.stringify([key, labels[key]])).join();
  const history: ConversationHistory = { opening: '', sums: [], places: [], minted: [], isNamed };
  const counts = new Map<string, number>();
  let sum = 0;
  messages.forEach(({ role, content, entries }, place) => {
    // A system prompt often holds the time, and the words beside a call are often not sent back.
    let said = role === 'system' || entries.length > 0 ? '' : textOf(content);
    for (const entry of entries) {
      if (entry.kind === 'call') {
        const words = wordsOf(entry, isExchange);
        said += words;
        if (!isRequest || !isMinted(entry.id)) continue;
        const key = `${scope}${entry.id} ${crc32(words)}`;
        const count = (counts.get(key) ?? 0) + 1;
        counts.set(key, count);
        history.minted.push({ key: count === 1 ? key : `${key} ${count}`, place });
      } else if (entry.kind === 'result') {
        // What a provider's own tool found may be sent back in another form than it came in.
        said += `${entry.id} ${role === 'model' ? '' : asText(entry.outcome?.value)}`;
      } else said += JSON.stringify(entry);
    }
    if (said === '') return;
    history.sums.push((sum = crc32(said, sum)));
    history.places.push(place);
  });
  history.opening = `${scope}${previousAnswerId} ${history.sums[0]}`;
  return history;
}

/**
 * Whether a record that is the same as another in every field may be a second run. A request may have been
 * retried, and a name, a time or a minted id is that of one run.
 */
export function mayBeAnotherRun(
  { labels, time, isRequest, isExchange }: ConversationRecord,
  messages: readonly Message[],
): boolean {
  // A saved chat may name its model too, but a request does not end with the answer.
  if (isExchange || (isRequest && messages.at(-1)?.role !== 'model')) return false;
  if (time !== undefined || Object.keys(labels).some((key) => NAMES.test(key) && labels[key] !== null))
    return false;
  return !messages.some(
    (message) =>
      message.time ||
      isMinted(message.id) ||
      message.entries.some((entry) => entry.kind === 'call' && isMinted(entry.id)),
  );
}

function isMinted(id = ''): boolean {
  return id.length >= MIN_MINTED_ID_LENGTH;
}

function hasCallId({ entries }: Message): boolean {
  return entries.some((entry) => entry.kind === 'call' && entry.id !== undefined);
}

/** A client may write an answer's arguments back in its own way, and add an id. The id counts once a result bears it. */
function wordsOf({ id, name, args, outcome }: CallEntry, isExchange: boolean): string {
  return `${name} ${isExchange ? JSON.stringify(jsonOrText(args), sortingKeys) : asText(args)} ${outcome && id}`;
}

function asText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}
