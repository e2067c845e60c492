import { json } from '../../../stubs/stub.ts';

/** The side of the payout service that Firebreak calls. A server's agents share it, and no two have one id. */
export class Cancellations {
  /** How often each payout has been cancelled. */
  readonly counts = new Map<string, number>();
  /** What becomes of a request to cancel, by the agent that paid. */
  readonly fates = new Map<string, 'done' | 'ignored' | 'reply lost'>();

  answer({ method, target }) {
    const [, id] = target.split('/');
    const times = this.counts.get(id) ?? 0;
    if (method === 'GET') return json({ isCancelled: times > 0 });
    const fate = this.fates.get(/bot\d+/.exec(id)[0]) ?? 'done';
    if (fate !== 'ignored') this.counts.set(id, times + 1);
    return fate === 'reply lost' ? undefined : json({});
  }
}

/** One agent's payouts, with those that a person made by hand, as the service has them. */
export function payoutsOf({ service, firebreak }) {
  return [...service.calls.filter(({ act }) => act === 'payout'), ...service.byHand].map((payout) => ({
    ...payout,
    cancelled: firebreak.cancellations.counts.get(payout.id) ?? 0,
  }));
}

export function describePayout({ id }) {
  return id;
}
