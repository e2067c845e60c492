import { isRecord, valueAt } from '../../data.ts';
import type { Message } from './messages.ts';

type Listener = (answer: Message | 'cancelled') => void;

/** The calls that a server has yet to answer. Within a session, an answer may come on another stream than its call. */
export class AwaitedAnswers {
  readonly #listeners = new Map<string, Listener>();

  get isEmpty(): boolean {
    return this.#listeners.size === 0;
  }

  /** Call the result to stop waiting. */
  expect(session: string, id: unknown, listener: Listener): () => void {
    const key = keyOf(session, id);
    this.#listeners.set(key, listener);
    return () => {
      if (this.#listeners.get(key) === listener) this.#listeners.delete(key);
    };
  }

  fromServer(session: string, data: unknown): void {
    for (const message of [data].flat())
      if (isRecord(message) && !('method' in message))
        this.#listeners.get(keyOf(session, message.id))?.(message);
  }

  /** A server does not answer a call that was cancelled. */
  fromAgent(session: string, data: unknown): void {
    for (const message of [data].flat())
      if (valueAt(message, 'method') === 'notifications/cancelled')
        this.#listeners.get(keyOf(session, valueAt(message, 'params.requestId')))?.('cancelled');
  }
}

function keyOf(session: string, id: unknown): string {
  return `${session} ${JSON.stringify(id)}`;
}
