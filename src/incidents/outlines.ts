import { setImmediate as nextTurn } from 'node:timers/promises';
import { inBatches } from '../batches.ts';
import type { Store } from '../store/database.ts';
import { readRunbooksAndInputs } from '../store/incident-lists.ts';
import { agentsOf, Inputs, runbookOf, titleOf } from './incident.ts';
import type { Runbook } from './runbook.ts';

const INCIDENTS_PER_READ = 100;
const MAX_REMEMBERED = 200_000;

/** What a list shows of an incident's runbook and inputs. No correction can change it, so it is read once. */
export interface Outline {
  agents: string[];
  titles: ReadonlyMap<string, string>;
}

const outlinesByStore = new WeakMap<Store, Map<string, Outline>>();

export async function outlinesOf(
  store: Store,
  ids: readonly string[],
): Promise<ReadonlyMap<string, Outline>> {
  const known = outlinesByStore.get(store);
  const outlines = known && known.size < MAX_REMEMBERED ? known : new Map<string, Outline>();
  outlinesByStore.set(store, outlines);
  const parsed = new Map<string, { runbook: Runbook; titles: Outline['titles'] }>();
  const unread = ids.filter((id) => !outlines.has(id));
  for (const some of inBatches(unread, INCIDENTS_PER_READ)) {
    for (const row of await readRunbooksAndInputs(store, some)) {
      const { runbook, titles } = parsed.get(row.runbook) ?? withTitles(runbookOf(row));
      parsed.set(row.runbook, { runbook, titles });
      const inputs = Inputs.parse(JSON.parse(row.inputs ?? '{}'));
      outlines.set(row.id, { agents: agentsOf({ id: row.id, runbook, inputs }), titles });
    }
    await nextTurn();
  }
  return outlines;
}

function withTitles(runbook: Runbook): { runbook: Runbook; titles: Outline['titles'] } {
  return { runbook, titles: new Map(runbook.steps.map((step) => [step.id, titleOf(step)])) };
}
