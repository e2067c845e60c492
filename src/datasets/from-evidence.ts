import { randomUUID } from 'node:crypto';
import type { Config } from '../config/config.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { Keyring } from '../policy/keyring.ts';
import type { Store } from '../store/database.ts';
import { bodyWithout } from '../store/kept-writes.ts';
import { findTombstoned } from '../store/tombstones.ts';
import { eventOf, highestClassOf } from '../store/traces.ts';
import type { Amendment, Case, CaseEvidence } from './case.ts';
import { draftFromTrace, idOf } from './drafts.ts';
import { rekeyed } from './rekey.ts';

/**
 * A case from a trace of an incident's bundle. A case outlives the bundle, so where the trace has been purged it is
 * re-keyed under a key that nobody keeps: neither the subject nor a pseudonym or trace id comes back into the store.
 */
export async function draftFromEvidence(
  { config, keyring, store }: { config: Config; keyring: Keyring; store: Store },
  recording: TraceEvent[],
  amendment: Amendment,
  evidence: CaseEvidence,
): Promise<Case> {
  const draft = draftFromTrace({ config, keyring }, recording, amendment, evidence);
  if (await highestClassOf(store, [draft.evidence.trace ?? ''])) return draft;

  const spans = recording.map((event) => ({ ...event, body: JSON.stringify(event) }));
  const { values } = await findTombstoned(store, spans, keyring);
  const erased = recording.map((event) => eventOf(bodyWithout({ pseudonyms: [], values }, event)));
  const unlinked = rekeyed(draftFromTrace({ config, keyring }, erased, amendment, evidence), randomUUID());
  // The purge has withdrawn, for good, any case that had the trace's own id.
  return { ...unlinked, id: idOf([draft.id, evidence.incident]) };
}
