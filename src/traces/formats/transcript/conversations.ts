// Records that each hold a whole conversation. In a log of requests, each holds the one before it again.
import { InputError } from '../../../errors.ts';
import { readMessage } from '../../../models/messages.ts';
import { readTime } from '../../times.ts';
import type { Found } from '../format.ts';
import { conversationId } from './conversation-id.ts';
import { type History, historyOf } from './history.ts';
import { Recent } from './recent.ts';
import { type Conversation, conversationOf } from './record.ts';
import { Timeline } from './timeline.ts';

const MAX_REMEMBERED = 50_000;

export class Conversations {
  readonly #read = new Set<string>();
  /** The trace of each conversation that ended with this prefix, of each minted call, and of each answer. */
  readonly #traces = new Recent<Timeline>(MAX_REMEMBERED);
  /** The prefixes that a conversation has gone past, for a log that has its newest request first. */
  readonly #passed = new Recent<true>(4 * MAX_REMEMBERED);
  readonly #holding = new Set<Timeline>();

  read(record: unknown, line: number): Found[] {
    const conversation = conversationOf(record);
    if (conversation instanceof InputError) return [conversation];
    const messages = conversation.messages.map((raw) => readMessage(raw));
    const traceId = conversationId(conversation, messages);
    if (this.#read.has(traceId)) return [];
    this.#read.add(traceId);

    const history = historyOf(conversation, messages);
    if (history && this.#passed.delete(history.prefixes.at(-1))) return [];
    const { workId, model, time, isRequest, answerId, hasUnreadAnswer } = conversation;
    const [earlier, isNew] = (history && this.#earlier(conversation, history)) ?? [undefined, () => true];
    const start =
      time ?? messages.map((message) => readTime(message.time)).find((known) => known !== undefined);
    const timeline = earlier ?? new Timeline({ traceId, workId, model, start, repeatsResults: isRequest });
    if (earlier) timeline.resume(time);

    for (const [at, message] of messages.entries())
      if (isNew(at)) timeline.add(message, { line, position: at + 1 });
    if (hasUnreadAnswer) timeline.mark('the response is in an unknown form', { line });

    if (history) this.#remember(history, timeline, isNew);
    if (answerId) this.#traces.set(answerId, timeline);
    if (timeline.hasHeldCalls) this.#holding.add(timeline);
    return timeline.flush();
  }

  end(): Found[] {
    return [...this.#holding].flatMap((timeline) => timeline.neverApproved());
  }

  /** The trace that a conversation continues, and which of its messages that trace has not seen. */
  #earlier(
    { previousAnswerId }: Conversation,
    { messages, prefixes, minted, isNamed }: History,
  ): [Timeline, (at: number) => boolean] | undefined {
    // Records that have no name and say the same may be one job done twice. So only a longer one continues
    // another, and only one does.
    const last = prefixes.findLastIndex(
      (prefix) => (isNamed || prefix !== prefixes.at(-1)) && this.#traces.get(prefix),
    );
    const extended = this.#traces.get(prefixes[last]);
    if (!isNamed) this.#traces.delete(prefixes[last]);

    // A history that was trimmed or edited is no longer a prefix, and is known by its calls.
    const isKnown = minted.map((keys) => keys.length > 0 && keys.every((key) => this.#traces.get(key)));
    const lastKnown = isKnown.lastIndexOf(true);
    const timeline =
      this.#traces.get(previousAnswerId) ?? this.#traces.get(minted[lastKnown]?.[0]) ?? extended;
    if (!timeline) return undefined;
    const seen = timeline === extended ? last : -1;
    return [
      timeline,
      (at) => at > seen && !isKnown[at] && (at > lastKnown || messages[at]?.entries.length !== 0),
    ];
  }

  #remember({ prefixes, minted }: History, timeline: Timeline, isNew: (at: number) => boolean): void {
    const whole = prefixes.at(-1);
    if (whole) this.#traces.set(whole, timeline);
    for (const key of minted.flat()) this.#traces.set(key, timeline);
    for (const [at, prefix] of prefixes.entries())
      if (prefix && prefix !== whole && isNew(at)) this.#passed.set(prefix, true);
  }
}
