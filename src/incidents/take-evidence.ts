import { inBatches } from '../batches.ts';
import { InputError, safeMessage } from '../errors.ts';
import { agentSettings } from '../halts/agents.ts';
import { currentReplicas } from '../halts/replicas.ts';
import { digest } from '../digest.ts';
import type { Traits } from '../plugin/action.ts';
import { bySeq, durationOf, settled, type TraceEvent } from '../policy/event.ts';
import type { Store } from '../store/database.ts';
import type { TraceRow } from '../store/event-tables.ts';
import { addParts, beginTake, hashOf, heldTraces, sealTake, type Take } from '../store/evidence.ts';
import { purgedTracesIn, traceMark } from '../store/kept-writes.ts';
import { readAttempts } from '../store/steps.ts';
import { progressOf, readEvents, readTraces, tracesIn, type Window } from '../store/traces.ts';
import { writesIn } from '../store/writes.ts';
import { count } from '../wording.ts';
import { captureOf } from './capture.ts';
import { awaitDelivery } from './delivery.ts';
import { type Bundle, heldEvents, readEvidence } from './evidence.ts';
import type { Incident } from './incident.ts';
import type { Services } from './services.ts';

/** The rollback waits for the evidence, so one take copies no more than this. */
const EVENTS_PER_TAKE = 100_000;
const EVENTS_PER_WRITE = 300;
const TRACES_PER_READ = 500;

type Settings = Pick<Bundle, 'releases' | 'promptVersions' | 'livePromptVersion' | 'credentials' | 'missing'>;

/** Takes what there is, or adds to an earlier take what that lacks. It never drops what one held. */
export async function takeEvidence(
  services: Services,
  incident: Incident,
  agent: string,
  eventsPerTake = EVENTS_PER_TAKE,
): Promise<void> {
  const { store } = services;
  const evidence = await readEvidence(store, incident.id, agent);
  if (evidence && (await hashOf(store, evidence.head)) !== evidence.head.hash)
    throw new InputError('The bundle no longer matches its hash, and adding to it would hide that.');
  const earlier = evidence?.bundle;
  const now = Date.now();
  const until = earlier ? Math.max(earlier.until ?? earlier.takenAt, incident.windowEnd ?? now) : now;
  const window = { since: incident.windowStart, until };

  const settings = await settingsOf(services, incident, agent, earlier);
  await awaitDelivery(services, agent, until);
  const capture = await captureOf(services, incident, agent, { ...window, deliveredBy: until });
  const take = await beginTake(store, incident.id, agent);
  const left = await copyTraces(store, take, window, eventsPerTake);

  const missing = [...settings.missing, ...capture.missing];
  if (left > 0)
    missing.push(
      `One take copies ${count(eventsPerTake, 'event')}, writes first, which left out ${count(left, 'trace')}. \`retry\` adds more.`,
    );
  const head: Bundle = { version: 1, agent, ...window, takenAt: Date.now(), ...settings, missing };
  const bundle = JSON.stringify({ ...head, traces: [] });
  await sealTake(store, take, { bundle, hash: await hashOf(store, { ...take, bundle }) });
}

/** What a bundle lacks of its window, by what the store knows now. */
export async function lacking(
  store: Store,
  take: Take,
  bundle: Bundle,
): Promise<{ traces: number; why: string[] }> {
  const window = { since: bundle.since, until: bundle.until ?? bundle.takenAt };
  const held = await heldTraces(store, take);
  const why: string[] = [];
  for await (const { id, ...row } of tracesIn(store, take.agent, window)) {
    if (held.get(id) === progressOf(row) || !(await lacksEvents(store, take, id, window))) continue;
    why.push('The store has events of the window that the bundle lacks. `retry` adds them.');
    break;
  }
  const marks = new Set<string>();
  for await (const { mark } of purgedTracesIn(store, take.agent, window)) marks.add(mark);
  if (marks.size > 0) for (const id of held.keys()) marks.delete(traceMark(id));
  if (marks.size > 0) why.push('Traces of the window were purged before the bundle had them.');
  return { traces: held.size, why };
}

/** A run that went on after the take has more events now, and those are not the bundle's to hold. */
async function lacksEvents(store: Store, take: Take, id: string, { until }: Window): Promise<boolean> {
  const held = new Map((await heldEvents(store, take, id)).map((event) => [event.span_id, event]));
  return (await readEvents(store, { ids: [id], agent: take.agent })).some((event) => {
    const copy = held.get(event.span_id);
    const isHeld = copy !== undefined && copy.unfinished === event.unfinished;
    return !isHeld && event.started_at + (durationOf(event) ?? 0) < until;
  });
}

/** Copies the traces that have more than the bundle holds, those with a write first. Says how many it left. */
async function copyTraces(store: Store, take: Take, window: Window, most: number): Promise<number> {
  const held = await heldTraces(store, take);
  const wanted = new Map<string, TraceRow['events']>();
  let events = 0;
  for await (const row of tracesIn(store, take.agent, window)) {
    if ((held.get(row.id) ?? 0) === progressOf(row)) continue;
    wanted.set(row.id, row.events);
    events += row.events;
  }
  const order = new Set<string>();
  if (events > most) {
    for await (const page of writesIn(store, take.agent, window))
      for (const { event } of page) if (wanted.has(event.trace_id)) order.add(event.trace_id);
  }
  const chosen: string[] = [];
  let room = most;
  for (const id of new Set([...order, ...wanted.keys()])) {
    if (room <= 0) break;
    chosen.push(id);
    room -= wanted.get(id) ?? 0;
  }

  const parts: Parameters<typeof addParts>[2][number][] = [];
  let unwritten = 0;
  for (const ids of inBatches(chosen, TRACES_PER_READ)) {
    for await (const trace of readTraces(store, { ids, agent: take.agent })) {
      const trace_id = trace[0]?.trace_id ?? '';
      const before = held.has(trace_id) ? await heldEvents(store, take, trace_id) : [];
      const bundle = JSON.stringify(settled([...before, ...trace]).toSorted(bySeq));
      parts.push({ trace_id, progress: progressIn(trace), bundle });
      unwritten += trace.length;
      if (unwritten < EVENTS_PER_WRITE) continue;
      await addParts(store, take, parts.splice(0));
      unwritten = 0;
    }
  }
  if (parts.length > 0) await addParts(store, take, parts);
  return wanted.size - chosen.length;
}

function progressIn(trace: readonly TraceEvent[]): number {
  return progressOf({
    events: trace.length,
    unfinished: trace.filter(({ unfinished }) => unfinished).length,
  });
}

/**
 * How the agent was set up when the incident began. A later take keeps what the first one saw, and fills in only
 * what no step can have changed since. A connector that is down must not hold up the rollback.
 */
async function settingsOf(
  services: Services,
  incident: Incident,
  agent: string,
  earlier: Bundle | undefined,
): Promise<Settings> {
  const { plugins } = services;
  const { prompt, credentials } = agentSettings(services, agent);
  const missing: string[] = [];
  async function read<T>(
    what: string,
    setting: Traits['changes'],
    look: () => Promise<T>,
  ): Promise<T | undefined> {
    try {
      const changedBy = earlier && (await attemptedChange(services, incident, setting));
      if (changedBy) throw new InputError(`It was not read before ${changedBy} ran.`);
      return await look();
    } catch (error) {
      missing.push(`${what} is missing: ${safeMessage(error)}`);
      return undefined;
    }
  }

  const described = await Promise.all(
    credentials.map(
      async ({ issuer, secret }) =>
        earlier?.credentials.find((one) => one.secret === secret) ??
        read(`The scope of ${secret}`, 'credentials', async () => {
          const credential = await plugins.connect('secret', secret).read();
          const { scopes } = await plugins.connect('issuer', issuer).probe(credential);
          return { secret, fingerprint: digest(credential).slice(0, 8), scopes };
        }),
    ),
  );
  const livePromptVersion =
    earlier?.livePromptVersion ??
    (prompt &&
      (await read('The live prompt version', 'prompt', () =>
        plugins.connect('prompts', prompt.connector).live(prompt),
      )));
  const replicas = (await currentReplicas(services.leases, agent))
    .filter((replica) => replica.lease_until >= incident.windowStart)
    .toSorted((a, b) => b.lease_until - a.lease_until);
  return {
    releases: earlier?.releases ?? [...new Set(replicas.flatMap(({ release }) => release ?? []))],
    promptVersions: earlier?.promptVersions ?? [
      ...new Set(replicas.flatMap(({ prompt_version }) => prompt_version ?? [])),
    ],
    livePromptVersion,
    credentials: described.filter((one) => one !== undefined),
    missing,
  };
}

/** The action that may have changed this setting already, if any. */
async function attemptedChange(
  { store, plugins }: Services,
  incident: Incident,
  setting: Traits['changes'],
): Promise<string | undefined> {
  for (const { id, action } of incident.runbook.steps.filter(
    (step) => plugins.action(step.action).changes === setting,
  ))
    if ((await readAttempts(store, { incident_id: incident.id, id })).length > 0) return action;
  return undefined;
}
