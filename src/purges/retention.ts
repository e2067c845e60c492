import { setImmediate as nextTurn } from 'node:timers/promises';
import { inBatches } from '../batches.ts';
import type { Keyring } from '../policy/keyring.ts';
import { Sensitivity } from '../policy/policy.ts';
import { audit } from '../store/audit.ts';
import { compact } from '../store/compact.ts';
import { type Store, write, type Writing } from '../store/database.ts';
import { deleteTraces } from '../store/events.ts';
import { deleteEvidence, readEvidenceTexts, readLapsedIncidents } from '../store/evidence-retention.ts';
import { forgetSelectors } from '../store/purges.ts';
import { holding } from '../store/subjects.ts';
import { findOldTraces } from '../store/trace-scope.ts';
import { UNIT_MS } from '../time.ts';
import type { GovernanceServices, PurgeServices } from './context.ts';
import { heldAmong, type Hold, readHolds } from './holds.ts';
import { isWindowAlone, subjectsOf } from './selector.ts';

export const RETENTION_EVERY_MS = 3_600_000;
const ACTOR = 'retention';
const LONG_REWRITE_MS = 3000;

const rewrites = new WeakMap<Store, { isNeeded: boolean; notBefore: number }>();

export interface Expired {
  traces: number;
  /** Traces past their time that a hold, or an open incident, still needs. */
  kept: number;
  /** Incidents whose evidence has lapsed. */
  evidence: number;
}

/** Deletes the traces and the evidence that are past their time. */
export async function expire(context: PurgeServices, now = Date.now()): Promise<Expired> {
  const { project, store, keyring } = context;
  const expired = { traces: 0, kept: 0, evidence: await lapseEvidence(context, now) };
  for (const sensitivity of Sensitivity.options) {
    const keptForMs = project.config.retention[sensitivity];
    if (keptForMs === undefined) continue;
    const before = now - keptForMs;
    for (const batch of inBatches(await findOldTraces(store, sensitivity, before))) {
      await write(store, async (tx) => {
        const reviews = (await context.openReviews(tx)).flatMap(({ incidentId: id, agents, since }) =>
          agents.map((agent): Hold => ({ id, owner: id, scope: { agent, since, until: now } })),
        );
        const past = await findOldTraces(tx, sensitivity, before, batch);
        const held = await heldAmong(tx, keyring, [...(await readHolds(tx, keyring)), ...reviews], past);
        const traceIds = past.filter((id) => !held.has(id));
        await deleteTraces(tx, traceIds);
        if (traceIds.length > 0)
          await audit(tx, { actor: ACTOR, action: 'traces.expire', object: sensitivity });
        expired.traces += traceIds.length;
        expired.kept += held.size;
      });
      await nextTurn();
    }
  }
  const forgotten = await write(store, (tx) => forgetSelectors(tx, now - project.config.retention.evidence));
  await compactIfNeeded(store, expired.traces + expired.evidence + forgotten > 0);
  return expired;
}

/** Writes wait while the file is rewritten, so one that takes long is rewritten once a day and not every hour. */
async function compactIfNeeded(store: Store, hasDeleted: boolean): Promise<void> {
  const { isNeeded = false, notBefore = 0 } = rewrites.get(store) ?? {};
  rewrites.set(store, { isNeeded: isNeeded || hasDeleted, notBefore });
  const began = performance.now();
  if (!(isNeeded || hasDeleted) || began < notBefore || !(await compact(store))) return;
  rewrites.set(store, {
    isNeeded: false,
    notBefore: performance.now() - began > LONG_REWRITE_MS ? began + UNIT_MS.d : 0,
  });
}

async function lapseEvidence({ project, store, keyring }: GovernanceServices, now: number): Promise<number> {
  const lapsed = await readLapsedIncidents(store, now - project.config.retention.evidence);
  let deleted = 0;
  for (const { id, window_start, ended_at } of lapsed) {
    await write(store, async (tx) => {
      const holds = (await readHolds(tx, keyring)).filter(
        ({ scope }) => scope.until >= window_start && scope.since <= (ended_at ?? now),
      );
      if (await isEvidenceHeld(tx, keyring, holds, id)) return;
      await deleteEvidence(tx, id);
      await audit(tx, { actor: ACTOR, action: 'evidence.expire', object: id });
      deleted++;
    });
  }
  return deleted;
}

async function isEvidenceHeld(tx: Writing, keyring: Keyring, holds: Hold[], id: string): Promise<boolean> {
  if (holds.length === 0) return false;
  const records = await readEvidenceTexts(tx, id);
  return holds.some(({ scope }) => {
    const holdsSubject = holding(subjectsOf(keyring, scope));
    return records.some(
      ({ agent, body }) =>
        (scope.agent ?? agent) === agent &&
        (isWindowAlone(scope) || scope.traces?.some((one) => body.includes(one)) || holdsSubject(body)),
    );
  });
}
