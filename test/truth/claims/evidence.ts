// Evidence holds every write that the server had when the incident opened, and if it is verified, every write.
import { describeCall } from '../world/service.ts';
import { naming } from './but.ts';
import { committedIn } from './effects.ts';

export async function* always(world, { incidents }) {
  for (const incident of incidents) {
    const { id, windowStart, openedAt, asked } = incident;
    const step = incident.step('evidence');
    const isVerified = step?.state === 'verified';
    const isTakenInPart = step?.state === 'unverified';
    if (!isVerified && !isTakenInPart) continue;
    // A proof quotes its bundle's hash, so the bundle is fetched again only when that has changed.
    if (asked.evidence?.proof !== step.proof)
      asked.evidence = { proof: step.proof, serials: await serialsInEvidence(world, id) };
    const missing = committedIn(world, { windowStart, windowEnd: Math.min(openedAt, asked.openedAt) })
      .filter((call) => isVerified || asked.delivered.includes(call))
      .filter((call) => !asked.evidence.serials.has(call.serial) && !world.mayBePurged(call));
    yield {
      says: `the evidence of ${id} ${isVerified ? 'is verified' : 'keeps writes first'}`,
      but: naming(missing, describeCall, 'not in the bundle'),
    };
  }
}

export async function serialsInEvidence(world, id) {
  const { evidence } = await world.api(`incidents/${id}/evidence`, undefined, 'admin');
  const events = evidence.flatMap(({ bundle }) => JSON.parse(bundle).traces.flat());
  return new Set(events.map(({ args }) => args.serial));
}
