import { isSentWrite } from '../policy/acts.ts';
import { sha256 } from '../policy/digest.ts';
import { TraceEvent } from '../policy/event.ts';
import { withoutSeal } from '../policy/keyring.ts';
import { inBatches, type Store, type Writing } from './database.ts';
import { ERASED } from './mentions.ts';

/** The writes that an open incident must account for. */
export interface OpenReview {
  incidentId: string;
  agents: readonly string[];
  since: number;
}

/** Sets aside the writes of traces that are about to be purged, less the purged values. */
export async function keepWrites(
  tx: Writing,
  reviews: readonly OpenReview[],
  traceIds: readonly string[],
  pseudonyms: readonly string[],
): Promise<void> {
  if (reviews.length === 0) return;
  const stored = await tx.selectFrom('events').select('body').where('trace_id', 'in', traceIds).execute();
  const writes = stored.map(({ body }) => without(pseudonyms, body)).filter(isSentWrite);
  const kept = reviews.flatMap(({ incidentId, agents, since }) =>
    writes
      .filter(({ agent, started_at }) => agents.includes(agent) && started_at >= since)
      .map((write) => {
        const { trace_id, span_id, agent } = write;
        return { incident_id: incidentId, trace_id, span_id, agent, body: JSON.stringify(write) };
      }),
  );
  for (const rows of inBatches(kept)) {
    await tx
      .insertInto('kept_writes')
      .values(rows)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

export async function readKeptWrites(store: Store, incidentId: string, agent: string): Promise<TraceEvent[]> {
  const rows = await store
    .selectFrom('kept_writes')
    .select('body')
    .where('incident_id', '=', incidentId)
    .where('agent', '=', agent)
    .execute();
  return rows.map(({ body }) => TraceEvent.parse(JSON.parse(body)));
}

function without(pseudonyms: readonly string[], body: string): TraceEvent {
  const erase = (value: unknown): unknown =>
    typeof value === 'string' && pseudonyms.includes(withoutSeal(value)) ? ERASED : value;
  // Elsewhere a pseudonym must keep its shape: writes of one job are still repeats of each other.
  const renamed = (text: string): string =>
    pseudonyms.reduce((all, one) => all.replaceAll(one, `ps_000000_${sha256(one).slice(0, 24)}`), text);
  const event = TraceEvent.parse(JSON.parse(body));
  const fields = JSON.stringify({ args: event.args, result: event.result }, (_key, value) => erase(value));
  return TraceEvent.parse(JSON.parse(renamed(JSON.stringify({ ...event, ...JSON.parse(fields) }))));
}
