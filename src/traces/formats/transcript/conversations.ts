// Records that each hold a whole conversation. In a log of requests, each holds the one before it again.
import { InputError } from '../../../errors.ts';
import { readMessage } from '../../../models/messages.ts';
import type { Found } from '../format.ts';
import { conversationId } from './conversation-id.ts';
import { type ConversationHistory, historyOf, mayBeAnotherRun } from './history.ts';
import { RecentMap } from '../../../recent-map.ts';
import { conversationOf } from './record.ts';
import { holdsCalls } from './stray-calls.ts';
import { firstTime, Timeline, traceIdOf } from './timeline.ts';

/** A conversation that has been read, perhaps from several records. */
interface Known {
  timeline: Timeline;
  /** Those of its longest record. */
  sums: number[];
  /** The number of sums in its shortest. */
  shortest: number;
}

const MAX_CONVERSATIONS = 20_000;
const MAX_WITH_ONE_OPENING = 256;
const MAX_IDS = 100_000;

export class Conversations {
  readonly #read = new Set<string>();
  /** How often this file has held each record that may be of several runs. */
  readonly #copies = new Map<string, number>();
  readonly #byOpening = new RecentMap<Known[]>(MAX_CONVERSATIONS);
  /** By the ids of their minted calls and of their answers. */
  readonly #byId = new RecentMap<Timeline>(MAX_IDS);
  readonly #holding = new Set<Timeline>();

  read(record: unknown, line: number): Found[] {
    const conversation = conversationOf(record);
    if (conversation instanceof InputError) return [conversation];
    const { workId, model, time, isRequest, previousAnswerId, answerId, hasUnreadAnswer } = conversation;
    const messages = conversation.messages.map((raw) => readMessage(raw));
    let traceId = conversationId(conversation, messages);
    if (mayBeAnotherRun(conversation, messages)) {
      const before = this.#copies.get(traceId) ?? 0;
      this.#copies.set(traceId, before + 1);
      if (before > 0) traceId = traceIdOf(`${traceId} ${before}`);
    }
    if (this.#read.has(traceId)) return [];
    this.#read.add(traceId);

    const history = historyOf(conversation, messages);
    const alike = this.#byOpening.get(history?.opening) ?? [];
    if (history && claimsStartOf(alike, history)) return [];
    const extended = history && extendedBy(alike, history);
    // A history that was trimmed or edited extends nothing, and is known by its calls.
    const knownCalls = history?.minted.filter(({ key }) => this.#byId.get(key)) ?? [];
    const earlier =
      this.#byId.get(previousAnswerId) ?? this.#byId.get(knownCalls.at(-1)?.key) ?? extended?.timeline;
    const timeline =
      earlier ??
      new Timeline({ traceId, workId, model, start: time ?? firstTime(messages), repeatsResults: isRequest });
    if (earlier) timeline.resume(time);

    const continued = extended?.timeline === timeline ? extended : undefined;
    const lastRead = (continued && history?.places[continued.sums.length - 1]) ?? -1;
    const repeated = new Set(knownCalls.map(({ place }) => place));
    const lastRepeated = knownCalls.at(-1)?.place ?? -1;
    messages.forEach((message, at) => {
      const isNew = at > lastRead && !repeated.has(at) && (at > lastRepeated || message.entries.length > 0);
      if (isNew) timeline.add(message, { line, position: at + 1 });
    });
    if (hasUnreadAnswer) timeline.mark('the response is in an unknown form', { line });
    else if (messages.every(({ entries }) => entries.length === 0) && holdsCalls(conversation.labels))
      timeline.mark('the messages hold no call, and another field of the record does', { line });

    if (history)
      this.#remember(history, alike, continued ?? { timeline, sums: [], shortest: history.sums.length });
    if (answerId) this.#byId.set(answerId, timeline);
    if (timeline.hasHeldCalls) this.#holding.add(timeline);
    return timeline.flush();
  }

  endFile(): void {
    this.#copies.clear();
  }

  end(): Found[] {
    return [...this.#holding].flatMap((timeline) => timeline.neverApproved());
  }

  #remember({ opening, sums, minted }: ConversationHistory, alike: Known[], known: Known): void {
    if (sums.length === 0) return;
    if (known.sums.length === 0 && alike.push(known) > MAX_WITH_ONE_OPENING) alike.shift();
    known.sums = sums;
    this.#byOpening.set(opening, alike);
    for (const { key } of minted) this.#byId.set(key, known.timeline);
  }
}

/** Records that have no name and say the same may be one job done twice, so only a longer one extends another. */
function extendedBy(alike: readonly Known[], { sums, isNamed }: ConversationHistory): Known | undefined {
  const longest = sums.length - (isNamed ? 0 : 1);
  return alike
    .filter((known) => known.sums.length <= longest && known.sums.at(-1) === sums[known.sums.length - 1])
    .toSorted((a, b) => a.sums.length - b.sums.length)
    .at(-1);
}

/** Takes a record as an earlier request of a conversation that was read, as in a log that has its newest first. */
function claimsStartOf(alike: readonly Known[], { sums, isNamed }: ConversationHistory): boolean {
  const known = alike.findLast(
    (other) =>
      (isNamed || sums.length < other.shortest) &&
      other.sums.length > sums.length &&
      other.sums[sums.length - 1] === sums.at(-1),
  );
  if (known) known.shortest = Math.min(known.shortest, sums.length);
  return known !== undefined;
}
