import { randomBytes } from 'node:crypto';
import { canonical, digest } from '../digest.ts';
import type { Plugins } from '../plugin/registry.ts';
import { audit } from '../store/audit.ts';
import { interruptCompaction, isCompacting } from '../store/compact.ts';
import { type Store, write, type Writing } from '../store/database.ts';
import { keepErasable } from '../store/erasables.ts';
import {
  findIncident,
  incidentOfEpisode,
  insertAlert,
  insertIncident,
  updateIncident,
} from '../store/incidents.ts';
import { queueSignal } from '../store/signals.ts';
import { readAttempts, readSteps } from '../store/steps.ts';
import { addToTimeline } from '../store/timeline.ts';
import { widen } from './steps/ageing.ts';
import type { Alert } from './alerts/alert.ts';
import { type Incident, type Inputs, readIncident, satisfies, stepOf } from './incident.ts';
import { queueNotice } from './notices.ts';
import type { Runbook } from './runbook.ts';
import type { Services } from './services.ts';

export interface Opening {
  runbook: Runbook;
  inputs: Inputs;
  startedBy: string;
  sinceMs?: number | undefined;
  /** The alert that asks for it. One episode is acted on once, even after its incident has ended. */
  alert?: Alert;
}

export interface Opened {
  id: string;
  outcome: 'opened' | 'joined' | 'duplicate';
}

/** Opens incidents, or joins the open ones that have the same runbook and inputs, in one transaction. */
export async function openIncidents(services: Services, openings: readonly Opening[]): Promise<Opened[]> {
  // A rewrite of the store's file can take minutes, and a new incident's halt must not wait for it.
  for (const opening of openings)
    if (isCompacting(services.store) && (await isNew(services, opening))) interruptCompaction(services.store);
  const results = await write(services.store, async (tx) => {
    const opened: Opened[] = [];
    for (const opening of openings) opened.push(await openOrJoin(tx, services, opening));
    return opened;
  });
  for (const { id, outcome } of results) if (outcome !== 'duplicate') services.bus.emit('decided', id);
  return results;
}

/** Keyed, since an input may be a customer's id and its column is not erasable. */
export function joinKeyOf({ keyring }: Services, { name }: Runbook, inputs: Inputs): string {
  return keyring.pseudonym(canonical([name, inputs])) ?? digest([name, inputs]);
}

/** The open incident with the same runbook and inputs, and whether joining it would do what a new one does. */
export async function findEarlier(
  store: Store,
  services: Services,
  { runbook, inputs }: Opening,
): Promise<{ incident: Incident; takesJoins: boolean } | undefined> {
  const row = await findIncident(store, 'join_key', joinKeyOf(services, runbook, inputs));
  const incident = row && (await readIncident(store, row.id));
  return incident && { incident, takesJoins: await isResponding(store, services.plugins, incident) };
}

/** False once an incident has let its agent go, or has done all that it ever will and holds nothing. */
async function isResponding(store: Store, plugins: Plugins, incident: Incident): Promise<boolean> {
  const steps = (await readSteps(store, incident.id)).map((row) => ({
    ...row,
    action: plugins.action(stepOf(incident, row.id).action),
  }));
  for (const step of steps)
    if (
      step.action.endsContainment &&
      (step.state === 'running' || (await readAttempts(store, step)).length > 0)
    )
      return false;
  const halts = steps.filter(({ action }) => action.contains);
  return halts.length > 0
    ? halts.every(({ state }) => state !== 'skipped')
    : !steps.every(({ state }) => satisfies(state));
}

function episodeOf({ alert, runbook }: Opening): string | undefined {
  return alert && digest([alert.episode, runbook.name]);
}

async function isNew(services: Services, opening: Opening): Promise<boolean> {
  const episode = episodeOf(opening);
  if (episode && (await incidentOfEpisode(services.store, episode))) return false;
  return !(await findEarlier(services.store, services, opening))?.takesJoins;
}

async function openOrJoin(tx: Writing, services: Services, opening: Opening): Promise<Opened> {
  const { alert, startedBy } = opening;
  const episode = episodeOf(opening);
  const seen = episode && (await incidentOfEpisode(tx, episode));
  if (seen) return { id: seen, outcome: 'duplicate' };

  const earlier = await findEarlier(tx, services, opening);
  const joined = earlier?.takesJoins ? earlier.incident : undefined;
  const id = joined?.id ?? (await create(tx, services, opening, earlier?.incident));
  if (joined) {
    if (!alert) await addToTimeline(tx, id, { kind: 'joined', actor: startedBy });
    if (opening.sinceMs !== undefined)
      await widen(tx, services, joined, Math.max(0, Date.now() - opening.sinceMs), startedBy);
  }
  if (alert && episode) {
    const labels_id = await keepErasable(tx, alert.labels);
    await insertAlert(tx, { episode, incident_id: id, labels_id, received_at: Date.now() });
  }
  await queueSignal(tx, id);
  return { id, outcome: joined ? 'joined' : 'opened' };
}

async function create(
  tx: Writing,
  services: Services,
  opening: Opening,
  follows: Incident | undefined,
): Promise<string> {
  const { runbook, inputs, startedBy, sinceMs = runbook.since.ms, alert } = opening;
  const id = `inc-${randomBytes(5).toString('hex')}`;
  const now = Date.now();
  if (follows) {
    await updateIncident(tx, follows.id, { join_key: null });
    await addToTimeline(tx, follows.id, {
      kind: 'recurred',
      actor: startedBy,
      detail: `It came back, as ${id}.`,
    });
  }
  await insertIncident(
    tx,
    {
      id,
      state: 'open',
      runbook_name: runbook.name,
      runbook: JSON.stringify(runbook),
      inputs_id: await keepErasable(tx, inputs),
      join_key: joinKeyOf(services, runbook, inputs),
      follows: follows?.id,
      started_by: startedBy,
      window_start: Math.max(0, now - sinceMs),
      opened_at: now,
    },
    runbook.steps,
  );
  await addToTimeline(tx, id, {
    kind: 'opened',
    actor: startedBy,
    detail:
      [alert && 'An alert started it.', follows && `It follows ${follows.id}.`].filter(Boolean).join(' ') ||
      null,
  });
  await audit(tx, { actor: startedBy, action: 'incidents.open', object: id });
  for (const team of new Set(runbook.steps.map(({ owner }) => owner))) {
    const first = runbook.steps.find(({ owner }) => owner === team);
    if (first)
      await queueNotice(
        tx,
        services.project,
        { incident_id: id, id: first.id },
        team,
        'is yours, and the incident has opened',
      );
  }
  return id;
}
