import { inBatches } from '../../batches.ts';
import { CONNECTOR_KINDS } from '../../config/connectors.ts';
import { OWN_BACKUPS, OWN_STORE } from '../../config/governance.ts';
import { notOneOf } from '../../config/problems.ts';
import type { Project } from '../../config/project.ts';
import { connectStore } from '../../connectors/index.ts';
import { canSelect, termsOf } from '../../connectors/selector.ts';
import { InputError, safeMessage } from '../../errors.ts';
import { declared } from '../../policy/names.ts';
import { readBackups } from '../../store/backup.ts';
import { isSqlite } from '../../store/database.ts';
import { END_OF_TIME, findTraces, holdsAny } from '../../store/trace-scope.ts';
import { formatDuration } from '../../wording.ts';
import { checkAgent } from './agent.ts';
import { storeSelector } from './connected-store.ts';
import type { Governing } from './context.ts';
import { holdsAgainst } from './overlap.ts';
import { placeNamed } from './places.ts';
import { isWindowAlone, scopeOf, type Selecting, type Selector } from './selector.ts';

export interface PurgePlan {
  selector: Selector;
  /** `found` is null where nothing can be counted, and `detail` then says why. Beside a count, it is a warning. */
  stores: { name: string; found: number | null; detail: string }[];
  /** Declared stores that cannot look for this selector. */
  skipped: string[];
  holds: { id: string; owner: string }[];
  outOfReach: string[];
}

const ALWAYS_OUT_OF_REACH = [
  'Mail, messages and replies that were already sent.',
  'Whatever was committed to git, pinned datasets included.',
  'Exports, and backups that were moved or copied elsewhere.',
  'Files that a guard without a server wrote, such as .firebreak/events.jsonl.',
];

/** Counts what a purge would delete, with reads alone. By default it covers every store of the agent, or of all. */
export async function planPurge(
  context: Governing,
  selecting: Selecting,
  only?: readonly string[],
): Promise<PurgePlan> {
  const { project, store, keyring } = context;
  await checkAgent(context, selecting);
  const selector = await fixWindow(context, selecting);
  const wanted = only ? checkStores(project, only) : await defaultStores(context, selector);
  const blind = wanted.flatMap((name) => blindSpots(project, name, selector));
  const skipped = blind.filter(({ isWhole }) => isWhole).map(({ name }) => name);
  const names = wanted.filter((name) => !skipped.includes(name));
  if (names.length === 0) throw new InputError(blind.map(({ line }) => line).join('\n'));

  const stores = await Promise.all(names.map((name) => countStore(context, name, selector)));
  if (isWindowAlone(selector)) await refuseEverything(context, stores);
  if (selecting.since !== undefined || selecting.until !== undefined) {
    for (const counted of stores.filter(({ name, found }) => found && isUntimed(project, name)))
      counted.detail = 'It keeps no times, so those outside the window go too.';
  }
  const holds = (await holdsAgainst(store, keyring, selector)).map(({ id, owner }) => ({ id, owner }));
  const outOfReach = [
    ...blind.map(({ line }) => line),
    ...(isWindowAlone(selector) ? [] : names.flatMap((name) => packedFileLines(project, name))),
    ...(await evidenceLines(context, selector)),
    ...(isSqlite(store) ? [] : ["PostgreSQL's dead rows, write-ahead log, replicas and dumps."]),
    ...ALWAYS_OUT_OF_REACH,
  ];
  return { selector, stores, skipped, holds, outOfReach };
}

/** Every name that a purge can be limited to. */
export function storeNames({ config }: Project): string[] {
  const types: readonly string[] = CONNECTOR_KINDS.store;
  const connected = Object.entries(config.connectors).filter(([, { type }]) => types.includes(type));
  return [OWN_STORE, OWN_BACKUPS, ...connected.map(([name]) => name)];
}

async function fixWindow({ store, keyring }: Governing, selecting: Selecting): Promise<Selector> {
  if (isWindowAlone(selecting) && !selecting.since) {
    throw new InputError(
      'The selector would match everything. Give a subject, a trace, or the start of a window (--subject, --trace, --since).',
    );
  }
  const selector = { ...selecting, since: selecting.since ?? 0, until: selecting.until ?? Date.now() };
  if (selecting.traces) return { ...selector, until: END_OF_TIME };
  if (selecting.until !== undefined || isWindowAlone(selecting)) return selector;
  // An agent whose clock runs ahead has already stored traces of the subject that are dated later than now.
  const ahead = { ...scopeOf(keyring, selector), since: selector.until, until: END_OF_TIME };
  for (const ids of inBatches(await findTraces(store, ahead))) {
    const { latest } = await store
      .selectFrom('events')
      .select(({ fn }) => fn.max('started_at').as('latest'))
      .where('trace_id', 'in', ids)
      .executeTakeFirstOrThrow();
    selector.until = Math.max(selector.until, latest);
  }
  return selector;
}

function checkStores(project: Project, names: readonly string[]): string[] {
  const known = storeNames(project);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new InputError(`The purge ${notOneOf('store', unknown, known)}`);
  return known.filter((name) => names.includes(name));
}

async function defaultStores({ project, store }: Governing, { agent }: Selector): Promise<string[]> {
  const { agents } = project.config;
  const owners = agent ? [declared(agents, agent)] : Object.values(agents);
  const hasBackups = (await readBackups(store)).length > 0;
  const connected = owners.flatMap((owner) => owner?.stores ?? []);
  return [...new Set([OWN_STORE, ...(hasBackups ? [OWN_BACKUPS] : []), ...connected])];
}

function blindSpots(
  project: Project,
  name: string,
  selector: Selector,
): { name: string; isWhole: boolean; line: string }[] {
  if (name === OWN_STORE || name === OWN_BACKUPS) return [];
  const store = connectStore(project, name);
  if ('keptForMs' in store) return [];
  const asked = isWindowAlone(selector) ? (['window'] as const) : termsOf(selector).map(([part]) => part);
  const parts = [...new Set(asked)].filter((part) => !store.selectsBy.includes(part));
  if (parts.length === 0) return [];
  const line = `What ${name} holds by ${parts.join(' or ')}: its settings give no way to look for that.`;
  return [{ name, isWhole: !canSelect(store, storeSelector(selector)), line }];
}

function isUntimed(project: Project, name: string): boolean {
  if (name === OWN_STORE || name === OWN_BACKUPS) return false;
  const store = connectStore(project, name);
  return 'selectsBy' in store && !store.selectsBy.includes('window');
}

function packedFileLines({ config }: Project, name: string): string[] {
  const type = declared(config.connectors, name)?.type;
  return type === 'folder' || type === 's3'
    ? [`What ${name} holds inside packed files, such as .zip, .xlsx, PDF and Parquet. They match by name.`]
    : [];
}

async function countStore(
  context: Governing,
  name: string,
  selector: Selector,
): Promise<PurgePlan['stores'][number]> {
  const place = placeNamed(context.project, name);
  if ('keptForMs' in place)
    return { name, found: null, detail: `Its copies expire after ${formatDuration(place.keptForMs)}.` };
  try {
    return { name, found: await place.count(context, selector), detail: '' };
  } catch (error) {
    // One store that is down must not hold up the deletion from the others.
    return { name, found: null, detail: safeMessage(error) };
  }
}

async function refuseEverything(context: Governing, stores: PurgePlan['stores']): Promise<void> {
  for (const { name, found } of stores.filter((store) => store.found && store.name !== OWN_BACKUPS)) {
    if ((await countStore(context, name, { since: 0, until: END_OF_TIME })).found !== found) continue;
    throw new InputError(
      `The window matches everything in ${name}. Narrow it, name a subject, or leave that store out with --store.`,
    );
  }
}

async function evidenceLines({ project, store, keyring }: Governing, selector: Selector): Promise<string[]> {
  const scope = scopeOf(keyring, selector);
  const needles = scope.pseudonyms ?? scope.traceIds;
  const incidents = new Set<string>();
  const bundles = store.selectFrom('evidence').select('incident_id');
  const queries = needles
    ? inBatches(needles, 100).map((batch) => bundles.where(holdsAny('bundle', batch)))
    : [bundles];
  for (const query of queries) for (const row of await query.execute()) incidents.add(row.incident_id);
  const lapse = formatDuration(project.config.retention.evidence);
  const open = await store
    .selectFrom('incidents')
    .select('id')
    .where('state', '=', 'open')
    .executeTakeFirst();
  return [
    ...[...incidents].map(
      (id) => `The evidence bundle of ${id}, until its hold lapses ${lapse} after it ends.`,
    ),
    ...(open
      ? ['The writes that an open incident must review, less the subject. They lapse with its evidence.']
      : []),
    ...(selector.subject && (selector.since > 0 || selector.agent)
      ? ["Incidents' inputs and notes. A purge of the subject with no window or agent erases those."]
      : []),
  ];
}
