import { randomUUID } from 'node:crypto';
import type { Project } from '../config/project.ts';
import { under } from '../plugin/http.ts';
import { safeMessage } from '../errors.ts';
import { declared } from '../names.ts';
import { write, type Writing } from '../store/database.ts';
import { readStep, type StepKey } from '../store/steps.ts';
import type { NoticeRow } from '../store/tables.ts';
import { addToTimeline } from '../store/timeline.ts';
import { type Incident, readIncident, stepOf } from './incident.ts';
import type { Services } from './services.ts';

/** With the back-off below, about an hour. */
const MAX_TRIES = 65;
const MAX_BACK_OFF_MS = 60_000;

/** Owes a team a message, in the transaction of what it is about. `headline` goes on from "the step". */
export async function queueNotice(
  tx: Writing,
  { config }: Project,
  step: StepKey,
  team: string,
  headline: string,
): Promise<void> {
  const { asked_at } = await readStep(tx, step);
  const rows = (declared(config.teams, team)?.notify ?? []).map((connector) => ({
    id: randomUUID(),
    incident_id: step.incident_id,
    step_id: step.id,
    team,
    connector,
    headline,
    thread: asked_at === null ? null : String(asked_at),
    tries: 0,
    due_at: Date.now(),
  }));
  if (rows.length > 0) await tx.insertInto('notices').values(rows).execute();
}

/** Sends what is due. A notice may arrive twice, and is never dropped in silence. */
export async function deliverNotices(services: Services, incidentId: string): Promise<void> {
  const incident = await readIncident(services.store, incidentId);
  const due = await services.store
    .selectFrom('notices')
    .selectAll()
    .where('incident_id', '=', incidentId)
    .where('due_at', '<=', Date.now())
    .orderBy('due_at')
    .execute();
  // One connector's notices go in order, and one that is down holds up no other.
  await Promise.all(
    [...new Set(due.map(({ connector }) => connector))].map(async (connector) => {
      for (const notice of due) if (notice.connector === connector) await deliver(services, incident, notice);
    }),
  );
}

async function deliver(
  { project, store, plugins }: Services,
  incident: Incident,
  row: NoticeRow,
): Promise<void> {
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
    const due_at = isOver ? null : Date.now() + Math.min(500 * 2 ** tries, MAX_BACK_OFF_MS);
    await tx.updateTable('notices').set({ tries, due_at }).where('id', '=', id).execute();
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
}
