import { Service } from '../../../stubs/service.ts';
import { json } from '../../../stubs/stub.ts';

/** `refund` ignores idempotency keys. `credit` and `charge` honour them, and the policy says so only of `charge`. */
export const PAYMENTS = ['refund', 'credit', 'charge'];
/** The policy gives `notify` a `once`, and `page` a `limit`. */
const WRITES = [...PAYMENTS, 'mail', 'notify', 'page'];
const ACTS = [...WRITES, 'payout', 'lookup', 'reply'];

/** All that the agent can reach: payments, mail, a lookup and the customer. Its ledger is what really happened. */
export class Outside {
  /** Every call that arrived, in order. */
  readonly calls = [];
  /** The payouts that a person made, around the agent. */
  readonly byHand = [];
  /** What becomes of the next reply. The call itself is always handled. */
  nextReply: 'sent' | 'lost' | 'held' = 'sent';
  readonly #stubs = new Map(
    ACTS.map((act) => {
      const routes = {
        [`POST /${act}`]: {
          respond: ({ body }, { serial }) => json({ id: `${act}-${body.order_id}-${serial}` }),
        },
      };
      const idempotency = act === 'credit' || act === 'charge' ? 'ietf' : 'none';
      return [act, new Service(act, { routes, idempotency }, [])];
    }),
  );

  readonly #now;

  constructor(now: () => number) {
    this.#now = now;
  }

  get writes() {
    return this.calls.filter(({ act }) => WRITES.includes(act));
  }

  /** The earlier attempts at the same write of the same job. */
  attemptsBefore(write) {
    const earlier = this.calls.slice(0, this.calls.indexOf(write));
    return earlier.filter(({ act, order }) => act === write.act && order === write.order);
  }

  /** Whether this write took effect when an earlier attempt already had. */
  isPaidTwice(write) {
    return write.isCommitted && this.attemptsBefore(write).some(({ isCommitted }) => isCommitted);
  }

  /** Whether the service dropped this write as a duplicate, in a way that the agent's traces can show. */
  isPlainlyDropped(write) {
    const gotSameReply = [write, ...this.attemptsBefore(write)].every(({ isAnswered }) => isAnswered);
    return !write.isCommitted && (write.act === 'charge' || gotSameReply);
  }

  async answer(pod, request) {
    const act = request.target.slice(1);
    const fate = this.nextReply;
    this.nextReply = 'sent';
    const { reply, handling } = await this.#stubs.get(act).match(request).begin()();
    this.calls.push({
      ...JSON.parse(request.headers.witness),
      endedAt: this.#now(),
      pod,
      act,
      order: JSON.parse(request.text).order_id,
      id: JSON.parse(reply.text).id,
      isCommitted: handling === 'committed',
      isAnswered: fate === 'sent',
      isHeld: fate === 'held',
    });
    if (fate === 'held') await new Promise(() => {});
    return fate === 'sent' ? reply : undefined;
  }
}

export function describeCall({ act, order, serial, pod }) {
  return `${act} #${serial} of ${order} by pod ${pod.name}`;
}
