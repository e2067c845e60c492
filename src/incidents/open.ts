import { randomBytes } from 'node:crypto';
import { notOneOf } from '../config/problems.ts';
import { InputError } from '../errors.ts';
import { canonical, digest } from '../policy/digest.ts';
import { declared } from '../policy/names.ts';
import { audit } from '../store/audit.ts';
import { write, type Writing } from '../store/database.ts';
import { keepErasable } from '../store/erasables.ts';
import { findIncident } from '../store/incidents.ts';
import { addToTimeline } from '../store/timeline.ts';
import type { Alert } from './alerts/alert.ts';
import type { Inputs } from './incident.ts';
import { queueNotice } from './notices.ts';
import type { Runbook } from './runbook.ts';
import type { Services } from './services.ts';

const MAX_INPUT_CHARACTERS = 4096;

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

/** Every input of the runbook: the given ones, and defaults for the rest. */
export function completeInputs({ name, inputs }: Runbook, given: Inputs): Inputs {
  for (const [key, value] of Object.entries(given)) {
    if (!declared(inputs, key))
      throw new InputError(`--input ${notOneOf('input', key, Object.keys(inputs))}`);
    if (value.length > MAX_INPUT_CHARACTERS || value.includes('\0')) {
      throw new InputError(`The input "${key}" has a NUL, or more than the limit of 4,096 characters.`);
    }
  }
  return Object.fromEntries(
    Object.entries(inputs).map(([key, input]) => {
      const value = declared(given, key) || input.default;
      if (value !== undefined) return [key, value];
      const about = input.description ? ` (${input.description})` : '';
      throw new InputError(`${name} needs the input "${key}"${about}. Give it with --input ${key}=VALUE.`);
    }),
  );
}

/** Opens incidents, or joins the open ones that have the same runbook and inputs, in one transaction. */
export async function openIncidents(services: Services, openings: readonly Opening[]): Promise<Opened[]> {
  const results = await write(services.store, async (tx) => {
    const opened: Opened[] = [];
    for (const opening of openings) opened.push(await openOrJoin(tx, services, opening));
    return opened;
  });
  for (const { id, outcome } of results) if (outcome === 'opened') services.hints.emit('decided', id);
  return results;
}

async function openOrJoin(tx: Writing, services: Services, opening: Opening): Promise<Opened> {
  const { runbook, inputs, alert, startedBy } = opening;
  const episode = alert && digest([alert.episode, runbook.name]);
  const seen =
    episode &&
    (await tx.selectFrom('alerts').select('incident_id').where('episode', '=', episode).executeTakeFirst());
  if (seen) return { id: seen.incident_id, outcome: 'duplicate' };

  // Keyed, since an input may be a customer's id and this column is not erasable.
  const joinKey =
    services.keyring.pseudonym(canonical([runbook.name, inputs])) ?? digest([runbook.name, inputs]);
  const open = await findIncident(tx, 'join_key', joinKey);
  const id = open?.id ?? (await create(tx, services, opening, joinKey));
  if (open) {
    const since = Math.max(0, Date.now() - (opening.sinceMs ?? 0));
    await tx
      .updateTable('incidents')
      .set({ window_start: Math.min(open.window_start, since) })
      .where('id', '=', id)
      .execute();
    if (!alert) await addToTimeline(tx, id, { kind: 'joined', actor: startedBy });
  }
  if (episode) {
    const labels_id = await keepErasable(tx, alert.labels);
    await tx
      .insertInto('alerts')
      .values({ episode, incident_id: id, labels_id, received_at: Date.now() })
      .execute();
  }
  return { id, outcome: open ? 'joined' : 'opened' };
}

async function create(
  tx: Writing,
  { project }: Services,
  opening: Opening,
  joinKey: string,
): Promise<string> {
  const { runbook, inputs, startedBy, sinceMs = runbook.since.ms, alert } = opening;
  const id = `inc-${randomBytes(5).toString('hex')}`;
  const now = Date.now();
  await tx
    .insertInto('incidents')
    .values({
      id,
      state: 'open',
      runbook_name: runbook.name,
      runbook: JSON.stringify(runbook),
      inputs_id: await keepErasable(tx, inputs),
      join_key: joinKey,
      started_by: startedBy,
      window_start: Math.max(0, now - sinceMs),
      opened_at: now,
      revision: 1,
      revision_seen: 0,
    })
    .execute();
  await tx
    .insertInto('steps')
    .values(
      runbook.steps.map((step) => ({
        incident_id: id,
        id: step.id,
        owner: step.owner,
        state: 'pending',
        turn: 0,
        check_at: now,
      })),
    )
    .execute();
  await addToTimeline(tx, id, {
    kind: 'opened',
    actor: startedBy,
    detail: alert ? 'An alert started it.' : null,
  });
  await audit(tx, { actor: startedBy, action: 'incidents.open', object: id });
  for (const team of new Set(runbook.steps.map(({ owner }) => owner))) {
    const first = runbook.steps.find(({ owner }) => owner === team);
    if (first)
      await queueNotice(
        tx,
        project,
        { incident_id: id, id: first.id },
        team,
        'is yours, and the incident has opened',
      );
  }
  return id;
}
