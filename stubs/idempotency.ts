import { json, type Reply, type Stub } from './stub.ts';

export interface Handled {
  reply: Reply;
  handling: 'read' | 'committed' | 'deduplicated' | 'rejected';
}

/** What one service remembers of the Idempotency-Key values that it has seen. */
export class IdempotencyKeys {
  readonly #isStripe: boolean;
  readonly #seen = new Map<string, { request: string; reply?: Reply }>();

  constructor(style: Stub['idempotency']) {
    this.#isStripe = style === 'stripe';
  }

  /** Takes a new key for a request. For a key that is taken, it gives the answer instead. */
  claim(key: string, request: string): Handled | undefined {
    const earlier = this.#seen.get(key);
    if (!earlier) {
      this.#seen.set(key, { request });
      return undefined;
    }
    if (!earlier.reply) return refusal(409, 'A request with this Idempotency-Key is still in progress.');
    if (earlier.request !== request) {
      return refusal(this.#isStripe ? 400 : 422, 'This Idempotency-Key was used for another request.');
    }
    return { reply: earlier.reply, handling: 'deduplicated' };
  }

  /** Stores a claimed key's reply. A failure frees the key, except that Stripe replays its own 5xx. */
  finish(key: string, request: string, reply: Reply): void {
    if (reply.status < 400 || (this.#isStripe && reply.status >= 500))
      this.#seen.set(key, { request, reply });
    else this.#seen.delete(key);
  }
}

function refusal(status: number, message: string): Handled {
  return { reply: json({ error: { type: 'idempotency_error', message } }, status), handling: 'rejected' };
}
