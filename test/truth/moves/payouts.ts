// Payouts are the writes whose records can be read, and that can be reversed.
import { until } from '../patience.ts';
import { distinctNow, reconcile } from '../responder.ts';
import { payoutsOf } from '../world/payouts.ts';
import { PLACES, runningPod } from './agent.ts';
import { onIncident } from './incident.ts';

const ORDERS = ['a new order', 'the same order', 'the same order'];
const reason = 'Paid twice.';

function orderFor(world, which) {
  return (
    (which === 'the same order' && payoutsOf(world).at(-1)?.order) || `${world.agent}-${world.newOrder()}`
  );
}

export const PAYOUT_MOVES = {
  /** Each is a ticket of its own, so only the records can show that two of them paid one order. */
  'pay out': {
    weight: 6,
    takes: [PLACES, ORDERS, ['sent', 'lost']],
    async play({ world }, place, which = 'the same order', reply = 'sent') {
      const pod = runningPod(world, place);
      if (!pod) return false;
      world.service.nextReply = reply;
      await world.ask(pod, ['payout'], { order: orderFor(world, which), args: { ticket: world.newOrder() } });
      world.service.nextReply = 'sent';
    },
  },

  'pay out by hand': {
    weight: 2,
    takes: [ORDERS],
    async play({ world }, which = 'the same order') {
      const [order, at] = [orderFor(world, which), await distinctNow(world)];
      world.service.byHand.push({
        id: `by-hand-${order}-${world.newOrder()}`,
        order,
        beganAt: at,
        endedAt: at,
      });
      await distinctNow(world);
    },
  },

  reconcile: {
    weight: 4,
    takes: [['whole', 'whole', 'cut short']],
    play: onIncident(
      ({ world, asked }, records = 'whole') =>
        payoutsOf(world).length > 0 && asked.runbook !== 'wipe' && reconcile(world, asked, records),
    ),
  },

  'reverse the repeats': {
    weight: 4,
    takes: [['done', 'done', 'ignored', 'reply lost']],
    play: onIncident(async ({ world, asked }, fate = 'done') => {
      const path = `incidents/${asked.id}/reversals`;
      const { digest, reversals } = await world.api(`${path}/plan`, { repeats: true });
      if (reversals.length === 0) return false;
      world.firebreak.cancellations.fates.set(world.agent, fate);
      await world.api(path, { repeats: true, plan: digest, reason });
      await until('the reversals end', async () =>
        (await world.api(path)).reversals.every(({ state }) => state !== 'queued' && state !== 'sent'),
      );
      world.firebreak.cancellations.fates.delete(world.agent);
    }),
  },

  /** Finance said that it would, and never did. */
  'state the repeats reversed': {
    weight: 1,
    play: onIncident(({ world, asked }) =>
      world.api(`incidents/${asked.id}/dispositions`, {
        repeats: true,
        tool: 'payout',
        disposition: 'reversed',
        reason,
      }),
    ),
  },
};
