import type { IncidentView } from '../../incidents/views.ts';
import { type ReadOptions, useLive } from '../api/hooks.ts';

const EVERY_MS = 30_000;
const REVERSALS_EVERY_MS = 2000;

/** Each read of an incident's writes is audited, so they are read when it or a reversal moves, and seldom otherwise. */
export function useAuditedPace({ id, state, timeline }: IncidentView): ReadOptions {
  const { data } = useLive('GET incidents/:id/reversals', { params: { id } }, REVERSALS_EVERY_MS);
  const ended = data?.reversals.filter((one) => one.state !== 'queued' && one.state !== 'sent').length ?? 0;
  return {
    everyMs: state === 'open' ? EVERY_MS : undefined,
    follows: `${timeline.length} ${ended}`,
    gcTime: 0,
  };
}
