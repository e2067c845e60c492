import type { DataStore, Selector as StoreSelector } from '../plugin/kinds.ts';
import { canSelect } from '../plugin/selector.ts';
import type { Keyring } from '../policy/keyring.ts';
import { casesHolding, type PurgedValues } from '../store/cases.ts';
import type { Store } from '../store/database.ts';
import { ALL_TIME, findTraces } from '../store/trace-scope.ts';
import { heldAmong, type Hold, readHolds } from './holds.ts';
import { isWindowAlone, scopeOf, type Selector, subjectsOf, valuesOf } from './selector.ts';

type Window = Pick<Selector, 'since' | 'until'>;
type Part = Omit<StoreSelector, keyof Window>;

/** The holds that stand in a purge's way in every store: they name its subject, or cover a trace or case of it. */
export async function holdsAgainst(store: Store, keyring: Keyring, purge: Selector): Promise<Hold[]> {
  const holds = await readHolds(store, keyring);
  if (holds.length === 0) return [];
  const traceIds = purge.traces ?? (await findTraces(store, scopeOf(keyring, purge)));
  const cases = new Set(await casesHolding(store, { ...linksOf(keyring, purge), traceIds }));
  const against: Hold[] = [];
  for (const hold of holds) {
    const isAgainst =
      namesTheSame(hold.scope, purge) ||
      (await heldAmong(store, keyring, [hold], traceIds)).size > 0 ||
      (await casesHolding(store, linksOf(keyring, hold.scope))).some((id) => cases.has(id));
    if (isAgainst) against.push(hold);
  }
  return against;
}

/** Whether the two overlap whatever is stored. */
function namesTheSame(hold: Selector, purge: Selector): boolean {
  if (!sharedWindow(hold, purge)) return false;
  if (hold.agent && purge.agent && hold.agent !== purge.agent) return false;
  if (!isWindowAlone(hold)) return sharesTerm(hold, purge);
  // A trace's own times say whether a window covers it.
  return !purge.traces || (hold.since === 0 && !hold.agent);
}

export function linksOf(keyring: Keyring, selector: Selector): Required<PurgedValues> {
  return { traceIds: selector.traces ?? [], ...subjectsOf(keyring, selector) };
}

/**
 * Whether one of a store's records is both the purge's and the hold's, as when the purged subject's data sits
 * in the held one's session. A store only counts unions, so the overlap is what a union counts once.
 */
export async function sharesRecords(store: DataStore, hold: Selector, purge: Selector): Promise<boolean> {
  // A store that keeps no times deletes a subject's records whatever the window.
  const window = store.selectsBy.includes('window') ? sharedWindow(hold, purge) : ALL_TIME;
  if (!window) return false;
  if (sharesTerm(hold, purge)) return true;
  const count = (part: Part): Promise<number> => store.count({ ...part, ...window });
  const { subject, recipient, traces } = purge;
  if (isWindowAlone(hold)) return (await count({ subject, recipient, traces })) > 0;

  // One value at a time, since a store may count a record once for each value of a list.
  const searchable = (selector: Part): Part[] =>
    [
      ...[selector.subject ?? []].flat().map((value) => ({ subject: value })),
      ...[selector.recipient ?? []].flat().map((value) => ({ recipient: value })),
      ...(selector.traces ? [{ traces: selector.traces }] : []),
    ].filter((part) => canSelect(store, { ...window, ...part }));
  async function withRecords(parts: Part[]): Promise<{ part: Part; found: number }[]> {
    const counted = [];
    for (const part of parts) counted.push({ part, found: await count(part) });
    return counted.filter(({ found }) => found > 0);
  }

  const heldParts = searchable({ subject: valuesOf(hold), recipient: valuesOf(hold), traces: hold.traces });
  // A store that cannot look for the held subject may still have records of theirs in the window.
  if (isWindowAlone(purge) && heldParts.length === 0) return !hold.traces;
  const held = await withRecords(heldParts);
  if (isWindowAlone(purge) || held.length === 0) return held.length > 0;
  for (const one of await withRecords(searchable(purge))) {
    for (const other of held)
      if (one.found + other.found > (await count(unionOf(one.part, other.part)))) return true;
  }
  return false;
}

function unionOf(a: Part, b: Part): Part {
  const both = (part: keyof Part): string[] => [a[part] ?? [], b[part] ?? []].flat();
  const shared = (['subject', 'recipient', 'traces'] as const).filter((part) => a[part] && b[part]);
  return { ...a, ...b, ...Object.fromEntries(shared.map((part) => [part, both(part)])) };
}

function sharesTerm(a: Selector, b: Selector): boolean {
  const terms = new Set(a.traces ?? valuesOf(a));
  return (b.traces ?? valuesOf(b)).some((term) => terms.has(term));
}

function sharedWindow(a: Window, b: Window): Window | undefined {
  const [since, until] = [Math.max(a.since, b.since), Math.min(a.until, b.until)];
  return since <= until ? { since, until } : undefined;
}
