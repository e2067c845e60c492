import type { Query } from '../../server/api-client.ts';
import { inert, timestamp } from '../../wording.ts';
import { withApi } from '../api.ts';
import { columns, type JsonFlag, print } from '../output.ts';
import { describeIncident, describeTimeline } from './describe.ts';

export async function list({ state, limit, ...flags }: JsonFlag & Query<'GET incidents'>): Promise<void> {
  const answer = await withApi((api) => api('GET incidents', { query: { state, limit } }));
  const rows = answer.incidents.map((incident) => [
    incident.id,
    incident.runbook,
    inert(incident.agents.join(', ')),
    incident.state,
    timestamp(incident.openedAt),
    `${incident.stepsEnded}/${incident.steps}`,
    incident.waiting.map(({ id, owner }) => `${owner} (${id})`).join(', '),
  ]);
  print(flags, answer, () =>
    rows.length === 0
      ? 'There is no incident. `firebreak run RUNBOOK` opens one.'
      : columns([['ID', 'RUNBOOK', 'AGENT', 'STATE', 'OPENED', 'STEPS', 'NEEDS'], ...rows]),
  );
}

export async function show(id: string, flags: JsonFlag & { timeline?: boolean }): Promise<void> {
  const view = await withApi((api) => api('GET incidents/:id', { params: { id } }));
  print(flags, view, () => [
    ...describeIncident(view),
    ...(flags.timeline ? ['', ...describeTimeline(view)] : []),
  ]);
}
