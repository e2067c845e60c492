import { createReadStream, existsSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { shownPath } from '../config/files.ts';
import { statePath } from '../config/project-folder.ts';
import { jsonOrText } from '../data.ts';
import { TraceEvent } from '../policy/event.ts';
import { holding } from '../store/subjects.ts';
import type { GovernanceServices } from './context.ts';
import { scopeOf, type Selector } from './selector.ts';

/** A guard with no server appends to a file in the state folder. It may be writing, so a purge only says so. */
export async function eventFileGaps(
  { project, keyring }: GovernanceServices,
  selector: Selector,
): Promise<string[]> {
  const file = statePath(project, 'events.jsonl');
  if (!existsSync(file)) return [];
  const { traceIds, subjects, agent, since, until } = scopeOf(keyring, selector);
  const holds = subjects ? holding(subjects) : () => true;
  const input = createReadStream(file);
  try {
    for await (const line of createInterface({ input })) {
      const event = holds(line) ? TraceEvent.safeParse(jsonOrText(line)).data : undefined;
      if (!event || event.started_at < since || event.started_at > until) continue;
      if ((agent ?? event.agent) === event.agent && (traceIds?.includes(event.trace_id) ?? true))
        return [`${shownPath(file)}, which a guard wrote, holds a match. Delete that file.`];
    }
    return [];
  } finally {
    input.destroy();
  }
}
