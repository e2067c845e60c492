// What is called proven is so at the service, nothing is reversed twice, and no order loses its last payout.
import { parse } from 'csv-parse/sync';
import { isWithin } from '../window.ts';
import { describePayout, payoutsOf } from '../world/payouts.ts';
import { naming } from './but.ts';

export async function* always(world, { incidents }) {
  if (payoutsOf(world).length === 0) return;
  for (const { id, review, windowStart } of incidents) {
    const { csv } = await world.api(`incidents/${id}/effects/revealed?tool=payout`);
    const rows = parse(csv, { columns: true });
    const payouts = payoutsOf(world);
    for (const { 'result.id': receipt, 'args.order_id': order, effect, disposition, basis, repeat } of rows) {
      const says = `the payout ${effect} of ${id} is`;
      if (basis === 'proven') {
        const isSo = disposition === 'reversed' && payouts.find((one) => one.id === receipt)?.cancelled > 0;
        yield { says: `${says} ${disposition}, and that is proven`, but: !isSo && 'it stands' };
      }
      if (repeat === 'certain' && payouts.some((one) => one.order === order)) {
        const isOnly = payouts.filter((one) => one.order === order).length === 1;
        yield { says: `${says} a repeat`, but: isOnly && 'its order was paid once' };
      }
    }

    const reconciled = review.reconciled.find(({ tool }) => tool === 'payout');
    if (!reconciled || !review.complete) continue;
    const covered = payouts.filter((one) => isWithin(one, windowStart, reconciled.until));
    const unlisted = covered.filter((one) => !rows.some((row) => row['result.id'] === one.id));
    yield { says: `${id} is reconciled and complete`, but: naming(unlisted, describePayout, 'not listed') };
  }

  const payouts = payoutsOf(world);
  const twice = payouts.filter(({ cancelled }) => cancelled > 1);
  const unpaid = payouts.filter(({ order }) => payouts.every((one) => one.order !== order || one.cancelled));
  yield { says: 'it reverses a write once', but: naming(twice, describePayout, 'cancelled twice') };
  yield {
    says: 'it reverses only repeats',
    but: naming(unpaid, describePayout, 'its order has no payout left'),
  };
}
