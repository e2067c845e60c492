// What a selector matches in a store of Firebreak's, be it the live one or a backup.
import type { Keyring } from '../policy/keyring.ts';
import { casesHolding } from '../store/cases.ts';
import type { Store } from '../store/database.ts';
import { findMentions, type Mention } from '../store/mentions.ts';
import { type KeptWrite, keptWritesIn } from '../store/purged-copies.ts';
import { ALL_TIME, findTraces, type TraceScope } from '../store/trace-scope.ts';
import { linksOf } from './overlap.ts';
import type { StoreTurn } from './target.ts';
import { isWindowAlone, scopeOf, type Selector, valuesOf } from './selector.ts';

export interface OwnRecords {
  traceIds: string[];
  keptWrites: KeptWrite[];
  /** The traces, the cases that came from them or hold the subject, the kept writes, and the notes and inputs. */
  found: number;
  outside: number;
}

/**
 * @param filedBy A case that a person files after the purge, as from the evidence, was named by no plan. Unless its
 *   trace is stored and matches, it lies outside.
 */
export async function findRecords(
  store: Store,
  keyring: Keyring,
  selector: Selector,
  filedBy: number,
): Promise<OwnRecords> {
  const scope = scopeOf(keyring, selector);
  // The only scan of every event. Around a window alone lie the traces of other agents too.
  const ever = await findTraces(store, isWindowAlone(selector) ? ALL_TIME : { ...scope, ...ALL_TIME });
  const traceIds = await findTraces(store, {
    ...scope,
    subjects: undefined,
    traceIds: isWindowAlone(selector) ? undefined : ever,
  });

  const links = linksOf(keyring, selector);
  const cases = new Set([
    ...(await casesHolding(store, { traceIds })),
    ...(await casesHolding(store, links, filedBy)),
  ]);
  const laterCases = (await casesHolding(store, links)).filter((id) => !cases.has(id));
  const keptWrites = await keptWritesIn(store, scope);
  return {
    traceIds,
    keptWrites,
    found: traceIds.length + cases.size + keptWrites.length + (await mentionsIn(store, selector)).length,
    outside: Math.max(0, ever.length - traceIds.length) + laterCases.length,
  };
}

/** Only a purge of all of a subject's history rewrites the record of incidents. */
export function mentionsIn(store: Store, selector: Selector): Promise<Mention[]> {
  return findMentions(store, selector.since === 0 && !selector.agent ? valuesOf(selector) : []);
}

/** A tombstone never reaches into the future, so the subject's later traces are stored. */
export function scopeToTombstone({ context, selector, cutOff }: StoreTurn): TraceScope {
  return scopeOf(context.keyring, { ...selector, until: cutOff });
}
