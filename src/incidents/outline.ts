import { write } from '../store/database.ts';
import { readSteps } from '../store/steps.ts';
import { awaitedBy, readIncidentRow, runbookOf, satisfies } from './incident.ts';
import type { Services } from './services.ts';
import type { Outline } from './contract.ts';

/** What the workflow needs to know of an incident, and nothing that a person typed. */
export async function loadOutline({ store }: Services, incidentId: string): Promise<Outline> {
  // The revision is read first, so a decision that lands in between leaves the workflow owed another look.
  const incident = await readIncidentRow(store, incidentId);
  const rows = await readSteps(store, incidentId);
  const { due } = await store
    .selectFrom('notices')
    .select(({ fn }) => fn.min<number | null>('due_at').as('due'))
    .where('incident_id', '=', incidentId)
    .executeTakeFirstOrThrow();
  if (incident.revision > incident.revision_seen) {
    await write(store, (tx) =>
      tx
        .updateTable('incidents')
        .set({ revision_seen: incident.revision })
        .where('id', '=', incidentId)
        .execute(),
    );
  }

  const runbook = runbookOf(incident);
  return {
    isOpen: incident.state === 'open',
    steps: rows.map(({ id, state, check_at, escalate_at }) => ({
      id,
      // A step that has begun is not held back if one before it loses its proof.
      needs: state === 'pending' ? awaitedBy(runbook, id, rows) : [],
      isSatisfied: satisfies(state),
      dueInMs: untilFirst([check_at, escalate_at]),
    })),
    noticesDueInMs: untilFirst([due]),
  };
}

function untilFirst(times: (number | null)[]): number | null {
  const first = Math.min(...times.map((time) => time ?? Infinity));
  return first === Infinity ? null : Math.max(0, first - Date.now());
}
