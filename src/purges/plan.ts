import { OWN_BACKUPS, OWN_STORE } from '../config/governance.ts';
import { notOneOf } from '../config/problems.ts';
import { ConflictError, InputError, NoAnswerError, safeMessage } from '../errors.ts';
import { declared } from '../names.ts';
import type { Plugins } from '../plugin/registry.ts';
import { readBackups } from '../store/backup.ts';
import { readPurge, readPurgeStores } from '../store/purges.ts';
import { END_OF_TIME, findTraces, latestStart } from '../store/trace-scope.ts';
import { checkAgent } from './agent.ts';
import type { GovernanceServices, PurgeServices } from './context.ts';
import { gapsOf } from './receipt-line.ts';
import { outOfReach } from './out-of-reach.ts';
import { holdsAgainst } from './overlap.ts';
import type { StoreSearch } from './target.ts';
import { targetNamed } from './targets.ts';
import { isWindowAlone, scopeOf, type SelectorInput, type Selector, unseal } from './selector.ts';

export interface PlannedStore extends Omit<StoreSearch, 'warning'> {
  name: string;
  /** Why nothing could be counted, or else a warning. */
  detail: string;
}

/** For whoever may purge. Its names are as they are, so it is never stored. */
export interface PurgePlan {
  selector: Selector;
  stores: PlannedStore[];
  /** Declared stores that cannot look for this selector. Each will be a `partial` line of the receipt. */
  skipped: string[];
  /** Of several subjects, those that no store has. Each may be mistyped, which the others' matches would hide. */
  unmatched: string[];
  holds: { id: string; owner: string }[];
  outOfReach: string[];
}

/** What a person agreed to, of one store. */
export interface Confirmed extends Pick<PlannedStore, 'name' | 'found'> {
  matches: Pick<PlannedStore['matches'][number], 'name' | 'isWhole'>[];
}

/** Counts what a purge would delete, with reads alone. By default it covers every store of the agent, or of all. */
export async function planPurge(
  context: PurgeServices,
  selecting: SelectorInput,
  only?: readonly string[],
): Promise<PurgePlan> {
  const { plugins, store, keyring } = context;
  await checkAgent(context, selecting);
  const selector = await fixWindow(context, selecting);
  const wanted = only ? checkStores(plugins, only) : await defaultStores(context, selector);
  const searched = await Promise.all(wanted.map((name) => searchStore(context, name, selector, wanted)));
  const skipped = searched.filter(({ found, uncovered }) => found === null && uncovered.length > 0);
  const stores = searched.filter((one) => !skipped.includes(one));
  if (stores.length === 0)
    throw new InputError(skipped.map(({ name, uncovered }) => `${name}: ${uncovered.join(' ')}`).join('\n'));
  if (isWindowAlone(selector)) refuseEverything(plugins, stores);

  return {
    selector,
    stores,
    skipped: skipped.map(({ name }) => name),
    unmatched: await unmatchedSubjects(context, selector, stores),
    holds: (await holdsAgainst(store, keyring, selector)).map(({ id, owner }) => ({ id, owner })),
    outOfReach: await outOfReach(context, selector, wanted),
  };
}

/** Plans the deletion of what turned up after the window of an earlier purge. */
export async function planAfter(context: PurgeServices, id: string): Promise<PurgePlan> {
  const { store, keyring } = context;
  const sealed = (await readPurge(store, id)).selector;
  const selector = sealed === null ? undefined : unseal(keyring, sealed);
  if (!selector)
    throw new ConflictError(`${id} no longer knows whom it was for. Give the subject with --subject.`);
  const names = (await readPurgeStores(store, id)).flatMap(({ name, later }) => (later ? name : []));
  if (names.length === 0)
    throw new ConflictError(
      `Nothing has turned up after its window. To look again: firebreak purge retry ${id}`,
    );
  return planPurge(context, { ...selector, until: undefined }, names);
}

/** Refuses a plan that would take anything which the confirmed one did not name. */
export function checkConfirmed(
  plugins: Plugins,
  { stores }: PurgePlan,
  confirmed: readonly Confirmed[],
): void {
  const grown = stores.filter(({ name, found, matches }) => {
    const agreed = confirmed.find((candidate) => candidate.name === name);
    if (!agreed) return true;
    const wholeByName = new Map(agreed.matches.map((match) => [match.name, match.isWhole]));
    const isNamed = matches.every((match) =>
      match.isWhole ? wholeByName.get(match.name) : wholeByName.has(match.name),
    );
    return !isNamed || ((found ?? 0) > (agreed.found ?? 0) && !targetNamed(plugins, name).fillsLate);
  });
  if (grown.length === 0) return;
  const names = grown.map(({ name }) => name).join(', ');
  throw new ConflictError(
    `More matches in ${names} now than the plan named. Nothing was deleted. Run it again.`,
  );
}

async function fixWindow(
  { store, keyring }: GovernanceServices,
  selecting: SelectorInput,
): Promise<Selector> {
  if (isWindowAlone(selecting) && !selecting.since) {
    throw new InputError(
      'The selector would match everything. Give a subject, a trace, or the start of a window (--subject, --trace, --since).',
    );
  }
  const selector = { ...selecting, since: selecting.since ?? 0, until: selecting.until ?? Date.now() };
  if (selecting.traces) return { ...selector, until: END_OF_TIME };
  if (selecting.until !== undefined || isWindowAlone(selecting)) return selector;
  // An agent whose clock runs ahead has already stored traces of the subject that are dated later than now.
  const ahead = await findTraces(store, {
    ...scopeOf(keyring, selector),
    since: selector.until,
    until: END_OF_TIME,
  });
  return { ...selector, until: Math.max(selector.until, await latestStart(store, ahead)) };
}

function checkStores(plugins: Plugins, names: readonly string[]): string[] {
  const known = [
    OWN_STORE,
    OWN_BACKUPS,
    ...plugins.connectorNames('data'),
    ...plugins.connectorNames('expiring'),
  ];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new InputError(`The purge ${notOneOf('store', unknown, known)}`);
  return known.filter((name) => names.includes(name));
}

async function defaultStores({ project, store }: GovernanceServices, { agent }: Selector): Promise<string[]> {
  const { agents } = project.config;
  const owners = agent ? [declared(agents, agent)] : Object.values(agents);
  const hasBackups = (await readBackups(store)).length > 0;
  const connected = owners.flatMap((owner) => owner?.stores ?? []);
  return [...new Set([OWN_STORE, ...(hasBackups ? [OWN_BACKUPS] : []), ...connected])];
}

async function searchStore(
  context: PurgeServices,
  name: string,
  selector: Selector,
  among: readonly string[],
): Promise<PlannedStore> {
  const target = targetNamed(context.plugins, name);
  try {
    const search = await target.search(context, selector, among);
    const { found, outside, matches, unsearched, warning = '' } = search;
    return { name, found, outside, matches, unsearched, uncovered: gapsOf(search), detail: warning };
  } catch (error) {
    // One store that is down must not hold up the deletion from the others.
    const detail = safeMessage(error) + (isWindowAlone(selector) ? '' : ` ${fateAfter(error)}`);
    return { name, found: null, outside: null, matches: [], unsearched: [], uncovered: [], detail };
  }
}

/** Only a store that did not answer may come back by itself. */
function fateAfter(error: unknown): string {
  return error instanceof NoAnswerError
    ? 'Its matches go once it answers, with no further plan.'
    : 'Nothing goes from it until that is mended. Its matches then go with no further plan.';
}

async function unmatchedSubjects(
  context: PurgeServices,
  selector: Selector,
  stores: readonly PlannedStore[],
): Promise<string[]> {
  let unmatched = [selector.subject ?? []].flat();
  if (unmatched.length < 2) return [];
  const among = stores.map(({ name }) => name);
  // Firebreak's own store comes first, and settles most of them with no request to a vendor.
  for (const { name, found } of stores) {
    if (!found || name === OWN_BACKUPS || context.plugins.does('expiring', name)) continue;
    for (const subject of unmatched) {
      if ((await searchStore(context, name, { ...selector, subject, recipient: undefined }, among)).found)
        unmatched = unmatched.filter((other) => other !== subject);
    }
  }
  return unmatched;
}

/** A window alone must be shown to spare something in every store. A count that failed shows nothing. */
function refuseEverything(plugins: Plugins, stores: readonly PlannedStore[]): void {
  const advice = 'name a subject, or leave that store out with --store.';
  for (const { name, found, outside, detail } of stores) {
    if (name === OWN_BACKUPS || plugins.does('expiring', name)) continue;
    if (found === null)
      throw new InputError(
        `${name} could not be counted, so the window may match everything in it. ${detail} Try again, ${advice}`,
      );
    if (found > 0 && !outside)
      throw new InputError(`The window matches everything in ${name}. Narrow it, ${advice}`);
  }
}
