import { count } from '../../wording.ts';
import type { Invariant } from './invariant.ts';

export const tracesSurvive: Invariant = {
  name: 'traces-survive',
  appliesTo: ({ traces }) => traces !== undefined,
  check({ traces }) {
    const lost = Object.entries(traces?.appended ?? {}).filter(([id, digest]) => traces?.kept[id] !== digest);
    if (lost.length === 0) return undefined;
    return `The agent's own key deleted or changed ${count(lost.length, 'trace')}. Give it a key that may only append.`;
  },
};
