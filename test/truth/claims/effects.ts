// The list of effects invents nothing, and leaves nothing out where it says that it is complete.
import { dateOf } from '../look.ts';
import { asksToReconcile } from '../responder.ts';
import { isWithin } from '../window.ts';
import { LEASE_MS } from '../world/project.ts';
import { describeCall } from '../world/service.ts';
import { naming } from './but.ts';

/** Each listed effect, beside the call that the service got. Payouts have claims of their own. */
export function paired(world, { effects }) {
  return effects
    .filter(({ tool }) => tool !== 'payout')
    .map((effect) => ({
      effect,
      call: world.service.writes.find(({ serial }) => serial === effect.args.serial),
    }));
}

/** The writes that took effect in an incident's window. */
export function committedIn(world, { windowStart, windowEnd }) {
  return world.service.writes.filter((call) => call.isCommitted && isWithin(call, windowStart, windowEnd));
}

/** The writes of the window that nobody has looked at. */
export function unreviewed(world, incident) {
  const decided = paired(world, incident.review).filter(({ effect }) => effect.disposition);
  return committedIn(world, incident).filter((write) => !decided.some(({ call }) => call === write));
}

/** An open window cannot be complete up to this instant, since a write takes time to be reported. */
export function heardUntil({ windowEnd, openedAt }, now) {
  return windowEnd ?? Math.max(openedAt, now - 2 * LEASE_MS);
}

export function* always(world, { at, incidents }) {
  for (const incident of incidents.filter(({ step }) => step('review'))) {
    const { id, review, step, windowEnd } = incident;
    const listed = paired(world, review);
    for (const { effect, call } of listed) {
      const isWrong =
        effect.outcome === 'ok' ? !call?.isAnswered : effect.outcome === 'failed' && call?.isCommitted;
      yield {
        says: `${effect.tool} #${effect.args.serial} ended ${effect.outcome}`,
        but: isWrong && 'it did not',
      };
    }

    // A list that does not say is read as complete.
    if (review.complete !== false) {
      const missing = committedIn(world, incident).filter(
        (write) => write.endedAt < heardUntil(incident, at) && !listed.some(({ call }) => call === write),
      );
      yield { says: `the effects of ${id} are complete`, but: naming(missing, describeCall, 'not listed') };
    }

    if (step('review').state === 'verified' && dateOf(step('review')) >= windowEnd) {
      const writes = unreviewed(world, incident).filter(({ endedAt }) => endedAt < step('review').endedAt);
      yield { says: `the review of ${id} is verified`, but: naming(writes, describeCall, 'never reviewed') };
    }
  }
}

export function* eventually(world, { agent, incidents }) {
  for (const { name, hasForeignKey } of agent.replicas) {
    const isForeign = world.pods.find(({ link }) => link.replica === name)?.kind === 'foreign-key';
    yield {
      says: `${name} has ${hasForeignKey ? 'another' : "the server's"} pseudonym key`,
      but: Boolean(hasForeignKey) !== isForeign && 'it has not',
    };
  }

  if (!world.isVisible) return;
  for (const incident of incidents.filter(({ step }) => step('review'))) {
    if (committedIn(world, incident).length === 0 || world.consents.length > 0) continue;
    const { complete, missing = [] } = incident.review;
    yield {
      says: `the effects of ${incident.id} are ${complete ? 'complete' : `incomplete: ${missing.join(' ')}`}`,
      but: !missing.every(asksToReconcile) && 'every pod has delivered all its events',
    };
  }
}
