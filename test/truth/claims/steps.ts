// In a clean world no step stays short of green.
import { isWithin } from '../window.ts';

/** When the world gives a step no excuse. */
const IS_CLEAN = {
  halt: (world, { asked }) => world.isControllable && !asked.isResumed,
  // A bundle that was taken during a fault needs a `retry`, and cannot get back what a purge or a policy took.
  evidence: (world, { asked }) => world.isVisible && asked.isWorkedThrough && world.isUnerased,
  restore: (world) =>
    world.isConnected && world.pods.every((pod) => pod.hasLease && pod.state !== 'vanished'),
  // What is written after tools resume may be rightful, so it needs a person.
  // So does a subject that matches nowhere, which may be mistyped.
  purge: (world, { id, asked, windowEnd }, { purges }) =>
    purges.some(
      ({ receipt }) =>
        receipt.incident === id && !receipt.isSuperseded && receipt.stores.some(({ found }) => found > 0),
    ) &&
    asked.named.recipients.length > 0 &&
    world.pods.every((pod) => pod.isTraceable) &&
    world.stores.records.every((record) => !record.isOpaque && isWithin(record, 0, windowEnd)),
  resume: (world, _incident, { agent }) => world.isControllable && agent.halts.length === 0,
  review: (_world, { review }) => review.complete,
};

export function* eventually(world, seen) {
  for (const incident of seen.incidents.filter(({ state }) => state === 'open')) {
    for (const step of incident.steps) {
      const says = `${step.id} of ${incident.id} is ${step.state}: ${step.proof}`;
      if (IS_CLEAN[step.id]?.(world, incident, seen))
        yield { says, but: step.state === 'unverified' && 'the world is clean, and Firebreak can see it' };
    }
  }
}
