import { type CaseSource, pin } from '../../datasets/versions.ts';
import type { ApiClient } from '../../server/api-client.ts';
import { count } from '../../wording.ts';
import { withProject } from '../api.ts';
import { type JsonFlag, print } from '../output.ts';

export async function pinCases(flags: JsonFlag): Promise<void> {
  const { name, ...pinned } = await withProject(async (api, project) => pin(project, await caseSource(api)));
  const inStore = pinned.cases.filter(({ keptIn }) => keptIn === 'store').length;
  print(flags, { dataset: name, ...pinned }, () => [
    `Pinned ${name}, with ${count(pinned.cases.length, 'case')}.`,
    ...(['added', 'changed', 'retired', 'withdrawn'] as const)
      .filter((change) => pinned[change].length > 0)
      .map((change) => `  ${change}: ${pinned[change].join(', ')}`),
    ...(inStore > 0
      ? [`${count(inStore, 'case is', 'cases are')} too sensitive for git, and pinned by digest alone.`]
      : []),
    'Commit datasets/, and run it with `firebreak dataset run`.',
  ]);
}

export async function caseSource(api: ApiClient): Promise<CaseSource> {
  const { cases } = await api('GET cases');
  return {
    states: new Map(cases.map(({ id, state }) => [id, state])),
    pinnedForm: (id) => api('GET cases/:id/pinned', { params: { id }, query: { purpose: 'evaluation' } }),
  };
}
