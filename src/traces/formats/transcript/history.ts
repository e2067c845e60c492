// The marks by which a conversation is known when a later record holds it again.
import { hash } from 'node:crypto';
import { type Entry, type Message, type Role, textOf } from '../../../models/entries.ts';
import { jsonOrText } from '../../../data.ts';
import { sortingKeys } from './conversation-id.ts';
import type { Conversation } from './record.ts';

export interface History {
  messages: readonly Message[];
  /** For each message, a digest of the conversation up to it. Empty while nothing has been said. */
  prefixes: string[];
  /** For each message of a request, the keys of those calls whose ids a provider minted. */
  minted: string[][];
  /** The record says which conversation it is of. */
  isNamed: boolean;
}

const NAMES = /^((conversation|session|thread|chat|trace|run)_?)?id$/i;
/** Conversations that differ in these are not one, though several may share them. */
const OWNERS = /^((work|task|user|customer)_?id|trial)$/i;
/** A provider mints a long id for each call. A short one is a count, which every conversation starts again. */
const MIN_MINTED_ID_LENGTH = 16;

/** Nothing for a record that gives no reason to think that another continues it. */
export function historyOf(conversation: Conversation, messages: readonly Message[]): History | undefined {
  const { labels, isRequest, hasAnswer, previousAnswerId } = conversation;
  // Beside an answer, `id` and the like may be those of the one request.
  const names = Object.keys(labels).filter(
    (key) => NAMES.test(key) && labels[key] !== null && !(hasAnswer && /^(id|trace|run)/i.test(key)),
  );
  const hasCallIds = messages.some(({ entries }) =>
    entries.some((entry) => entry.kind === 'call' && entry.id),
  );
  if (!isRequest && names.length === 0 && !hasCallIds) return undefined;

  const keys = [...names, ...Object.keys(labels).filter((key) => OWNERS.test(key))].toSorted();
  const scope = JSON.stringify(keys.map((key) => [key, labels[key]]));
  let prefix = '';
  const prefixes = messages.map(({ role, content, entries }) => {
    // A system prompt often holds the time, and the words beside a call are often not sent back.
    const said =
      role === 'system'
        ? ''
        : entries.map((entry) => wordsOf(entry, role, isRequest)).join() || textOf(content);
    if (said !== '') prefix = digest(`${prefix || scope + previousAnswerId}${role}${said}`);
    return prefix;
  });
  return {
    messages,
    prefixes,
    minted: isRequest ? mintedKeys(messages, scope) : [],
    isNamed: names.length > 0,
  };
}

function mintedKeys(messages: readonly Message[], scope: string): string[][] {
  const counts = new Map<string, number>();
  return messages.map(({ entries }) =>
    entries.flatMap((entry) => {
      if (entry.kind !== 'call' || (entry.id?.length ?? 0) < MIN_MINTED_ID_LENGTH) return [];
      const key = digest(JSON.stringify([scope, entry.id, entry.name, canonical(entry.args)]));
      const count = (counts.get(key) ?? 0) + 1;
      counts.set(key, count);
      return [`${key} ${count}`];
    }),
  );
}

function wordsOf(entry: Entry, role: Role, isRequest: boolean): string {
  // A client may give a call an id that the answer lacked. The id counts once a result bears it.
  if (entry.kind === 'call')
    return `${entry.name} ${isRequest ? canonical(entry.args) : asText(entry.args)} ${entry.outcome && entry.id}`;
  // What a provider's own tool found may be sent back in another form than it came in.
  if (entry.kind === 'result' && role === 'model') return `${entry.id}`;
  if (entry.kind === 'result') return `${entry.id} ${entry.outcome?.code} ${asText(entry.outcome?.value)}`;
  return JSON.stringify(entry);
}

/** A client parses an answer's arguments, and writes them again in its own way. */
function canonical(args: unknown): string {
  return JSON.stringify(jsonOrText(args), sortingKeys);
}

function asText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function digest(text: string): string {
  return hash('sha256', text, 'base64');
}
