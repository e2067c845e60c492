import { randomUUID } from 'node:crypto';
import type { Config } from '../config/config.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { Keyring } from '../policy/keyring.ts';
import type { Store } from '../store/database.ts';
import { highestClassOf } from '../store/traces.ts';
import type { Amendment, Case, Evidence } from './case.ts';
import { draftFromTrace, idOf } from './drafts.ts';
import { rekeyed } from './rekey.ts';

/**
 * A case from a trace of an incident's bundle. A case outlives the bundle, so where the trace has been purged it is
 * re-keyed under a key that nobody keeps: it brings no pseudonym or trace id of the subject back into the store.
 */
export async function draftFromEvidence(
  { config, keyring, store }: { config: Config; keyring: Keyring; store: Store },
  recording: TraceEvent[],
  amendment: Amendment,
  evidence: Evidence,
): Promise<Case> {
  const draft = draftFromTrace({ config, keyring }, recording, amendment, evidence);
  const isStored = (await highestClassOf(store, [draft.evidence.trace ?? ''])) !== undefined;
  // The purge has withdrawn, for good, any case that had the trace's own id.
  return isStored ? draft : { ...rekeyed(draft, randomUUID()), id: idOf([draft.id, evidence.incident]) };
}
