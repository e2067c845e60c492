import { inBatches } from '../batches.ts';
import { isSentWrite } from '../policy/acts.ts';
import { sha256 } from '../policy/digest.ts';
import { TraceEvent } from '../policy/event.ts';
import { gapsOf } from '../policy/gaps.ts';
import { withoutSeal } from '../policy/keyring.ts';
import type { Store, Writing } from './database.ts';
import { readTraces } from './events.ts';
import { ERASED } from './mentions.ts';
import type { Tables } from './tables.ts';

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
  const kept: Tables['kept_writes'][] = [];
  for await (const trace of readTraces(tx, { ids: traceIds })) {
    const has_gap = Number(gapsOf(trace).length > 0);
    for (const write of trace.filter(isSentWrite)) {
      const { trace_id, span_id, agent, started_at } = write;
      const row = { trace_id, span_id, agent, has_gap, body: without(pseudonyms, write) };
      for (const { incidentId, agents, since } of reviews)
        if (agents.includes(agent) && started_at >= since) kept.push({ incident_id: incidentId, ...row });
    }
  }
  for (const rows of inBatches(kept)) {
    await tx
      .insertInto('kept_writes')
      .values(rows)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

export async function readKeptWrites(
  store: Store,
  incidentId: string,
  agent: string,
): Promise<{ write: TraceEvent; hasGap: boolean }[]> {
  const rows = await store
    .selectFrom('kept_writes')
    .select(['body', 'has_gap'])
    .where('incident_id', '=', incidentId)
    .where('agent', '=', agent)
    .execute();
  return rows.map(({ body, has_gap }) => ({
    write: TraceEvent.parse(JSON.parse(body)),
    hasGap: has_gap === 1,
  }));
}

/** The write as JSON, with none of these pseudonyms. */
function without(pseudonyms: readonly string[], { args, result, ...envelope }: TraceEvent): string {
  const fields = JSON.stringify({ args, result }, (_key, value: unknown) =>
    typeof value === 'string' && pseudonyms.includes(withoutSeal(value)) ? ERASED : value,
  );
  // Elsewhere a pseudonym must keep its shape: writes of one job are still repeats of each other.
  return pseudonyms.reduce(
    (text, pseudonym) => text.replaceAll(pseudonym, `ps_000000_${sha256(pseudonym).slice(0, 24)}`),
    JSON.stringify({ ...envelope, ...JSON.parse(fields) }),
  );
}
