import {
  QueryClient,
  useMutation,
  type UseMutationResult,
  useQuery,
  type UseQueryOptions,
  type UseQueryResult,
} from '@tanstack/react-query';
import type { DrillStatus } from '../../server/drill-status.ts';
import type { AgentStatus } from '../../halts/status.ts';
import { call, hasStatus } from './call.ts';

/** How often a live view asks again. Nothing is asked while the tab is hidden. */
export const LIVE_MS = 1000;

export const queries = new QueryClient({
  defaultOptions: {
    // A server on loopback answers while the browser is offline, and a write must never wait in a queue.
    // Reads of traces are audited, so none is repeated unasked.
    queries: { networkMode: 'always', retry: false, refetchOnWindowFocus: false },
    mutations: { networkMode: 'always' },
  },
});

export function useRead<Answer>(
  path: string,
  options: Partial<UseQueryOptions<Answer>> = {},
): UseQueryResult<Answer> {
  return useQuery({ queryKey: [path], queryFn: () => call<Answer>('GET', path), ...options });
}

export function useLive<Answer>(path: string, everyMs = LIVE_MS): UseQueryResult<Answer> {
  return useRead<Answer>(path, {
    refetchInterval: ({ state }) => !hasStatus(state.error, 404) && everyMs,
    refetchOnWindowFocus: true,
  });
}

export function useAgents(): UseQueryResult<{ agents: AgentStatus[] }> {
  return useLive('agents');
}

/** A drill's server stops soon after the scorecard, so even a hidden tab keeps asking. */
export function useDrill(enabled = true): UseQueryResult<DrillStatus> {
  return useRead<DrillStatus>('drill', {
    enabled,
    refetchInterval: LIVE_MS / 2,
    refetchIntervalInBackground: true,
  });
}

/** A write, which counts as under way until the page shows what it changed. */
export function useWrite<Input = void, Answer = unknown>(
  send: (input: Input) => Promise<Answer>,
): UseMutationResult<Answer, Error, Input> {
  return useMutation({ mutationFn: send, onSuccess: () => queries.invalidateQueries() });
}
