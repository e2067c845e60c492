import { formatDuration } from '../../config/fields.ts';
import type { TraceEvent } from '../../policy/event.ts';
import { route } from '../../server/client.ts';
import type { TraceSummary } from '../../store/events.ts';
import { withApi } from '../door.ts';
import { columns, type JsonFlag, print, timestamp } from '../output.ts';

export interface ReadFlags extends JsonFlag {
  purpose: string;
}

export async function list({ limit, purpose, ...flags }: ReadFlags & { limit: string }): Promise<void> {
  const answer = await withApi((api) => api.get<{ traces: TraceSummary[] }>('traces', { limit, purpose }));
  print(flags, answer, () =>
    answer.traces.length === 0
      ? 'There are no traces yet. Add some with `firebreak traces import FILE`.'
      : columns([
          ['TRACE', 'AGENT', 'STARTED', 'EVENTS'],
          ...answer.traces.map(({ id, agent, startedAt, events }) => [
            id,
            agent,
            timestamp(startedAt),
            String(events),
          ]),
        ]),
  );
}

export async function show(id: string, { purpose, ...flags }: ReadFlags): Promise<void> {
  const answer = await withApi((api) => api.get<{ events: TraceEvent[] }>(route`traces/${id}`, { purpose }));
  print(flags, answer, () =>
    columns(
      answer.events.map((event) => [
        String(event.seq),
        event.effect ?? event.kind,
        event.name,
        event.refused ? `refused (${event.refused})` : event.code,
        formatDuration(event.duration_ms),
        `${JSON.stringify(event.args)} → ${JSON.stringify(event.result)}`,
      ]),
    ),
  );
}
