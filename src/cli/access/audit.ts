import type { AuditRow } from '../../store/tables.ts';
import { withApi } from '../door.ts';
import { columns, type JsonFlag, print, timestamp } from '../output.ts';

export async function list({ limit, ...flags }: JsonFlag & { limit: string }): Promise<void> {
  const answer = await withApi((api) => api.get<{ entries: AuditRow[] }>('audit', { limit }));
  print(flags, answer, () =>
    columns([
      ['TIME', 'ACTOR', 'ACTION', 'OBJECT', 'PURPOSE', 'OUTCOME'],
      ...answer.entries.map((row) => [
        timestamp(row.at),
        row.actor,
        row.action,
        row.object ?? '',
        row.purpose ?? '',
        row.outcome,
      ]),
    ]),
  );
}
