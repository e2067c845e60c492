import { randomUUID } from 'node:crypto';
import type { Project } from '../config/project.ts';
import { under } from '../plugin/http.ts';
import { safeMessage } from '../errors.ts';
import { declared } from '../names.ts';
import { write, type Writing } from '../store/database.ts';
import { findNotice, insertNotices, readPendingNotices, updateNotice } from '../store/notices.ts';
import { readStep, type StepKey } from '../store/steps.ts';
import type { NoticeRow } from '../store/tables.ts';
import { addToTimeline } from '../store/timeline.ts';
import { type Incident, readIncident, stepOf } from './incident.ts';
import type { Services } from './services.ts';

/** With the workflow's retry policy, about an hour. */
const MAX_TRIES = 65;

/** Queues a message for a team, in the transaction of what it is about. `headline` goes on from "the step". */
export async function queueNotice(
  tx: Writing,
  { config }: Project,
  step: StepKey,
  team: string,
  headline: string,
): Promise<void> {
  const { asked_at } = await readStep(tx, step);
  const rows = (declared(config.teams, team)?.notify ?? []).map((connector): NoticeRow => ({
    id: randomUUID(),
    incident_id: step.incident_id,
    step_id: step.id,
    team,
    connector,
    headline,
    thread: asked_at === null ? null : String(asked_at),
    tries: 0,
    queued_at: Date.now(),
    is_pending: 1,
  }));
  await insertNotices(tx, rows);
}

/** For each incident and connector, the end of the first tries that this process has begun. */
const queues = new Map<string, Promise<unknown>>();

/** Tries a notice once, and says whether that was the last try. It may arrive twice, and is never dropped in silence. */
export async function sendNotice(services: Services, id: string): Promise<boolean> {
  const { store } = services;
  const notice = await findNotice(store, id);
  if (!notice?.is_pending) return true;
  const incident = await readIncident(store, notice.incident_id);
  if (notice.tries > 0) return deliver(services, incident, notice);

  // One connector's notices are first tried in order, and one that is down holds up no other.
  const key = `${incident.id} ${notice.connector}`;
  const turn = (queues.get(key) ?? Promise.resolve()).then(async () => {
    for (const next of await readPendingNotices(store, incident.id))
      if (next.connector === notice.connector && next.tries === 0) await deliver(services, incident, next);
  });
  const over = turn.catch(() => {}).finally(() => queues.get(key) === over && queues.delete(key));
  queues.set(key, over);
  await turn;
  return !(await findNotice(store, id))?.is_pending;
}

async function deliver(
  { project, store, plugins }: Services,
  incident: Incident,
  row: NoticeRow,
): Promise<boolean> {
  const { id, step_id: step, team, connector } = row;
  const { publicUrl } = project.config;
  const runbook = incident.runbook.name;
  let failure: string | undefined;
  try {
    await plugins.connect('notifier', connector).send({
      id,
      thread: row.thread ?? id,
      incident: incident.id,
      runbook,
      step,
      team,
      headline: `${team}: the step ${step} of ${runbook} (${incident.id}) ${row.headline}.`,
      guidance: stepOf(incident, step).guidance,
      command: `firebreak incident show ${incident.id}`,
      link: publicUrl && under(publicUrl, `/incidents/${incident.id}?step=${encodeURIComponent(step)}`),
    });
  } catch (error) {
    failure = safeMessage(error);
  }

  const tries = row.tries + 1;
  const isOver = failure === undefined || tries >= MAX_TRIES;
  await write(store, async (tx) => {
    await updateNotice(tx, id, { tries, is_pending: isOver ? 0 : 1 });
    if (failure === undefined) {
      await addToTimeline(tx, incident.id, {
        step,
        kind: 'notified',
        detail: `${team}, through ${connector}: the step ${row.headline}.`,
      });
    } else if (tries === 1 || isOver) {
      const detail = `${team}: ${failure} ${isOver ? 'Given up.' : 'Trying again.'}`;
      await addToTimeline(tx, incident.id, { step, kind: 'not-notified', detail });
    }
  });
  return isOver;
}
