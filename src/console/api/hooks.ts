import {
  QueryClient,
  useMutation,
  type UseMutationResult,
  useQuery,
  type UseQueryOptions,
  type UseQueryResult,
} from '@tanstack/react-query';
import type { Answer, ApiRequest, RouteName } from '../../server/api-client.ts';
import { api, hasStatus } from './client.ts';

type Read = Extract<RouteName, `GET ${string}`>;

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

export function useRead<Name extends Read>(
  name: Name,
  request: ApiRequest<Name>,
  options: Partial<UseQueryOptions<Answer<Name>>> = {},
): UseQueryResult<Answer<Name>> {
  return useQuery({ queryKey: [name, request], queryFn: () => api(name, request), ...options });
}

export function useLive<Name extends Read>(
  name: Name,
  request: ApiRequest<Name>,
  everyMs = LIVE_MS,
): UseQueryResult<Answer<Name>> {
  return useRead(name, request, {
    refetchInterval: ({ state }) => !hasStatus(state.error, 404) && everyMs,
    refetchOnWindowFocus: true,
  });
}

export function useAgents(): UseQueryResult<Answer<'GET agents'>> {
  return useLive('GET agents', {});
}

/** A drill's server stops soon after the scorecard, so even a hidden tab keeps asking. */
export function useDrill(enabled = true): UseQueryResult<Answer<'GET drill'>> {
  return useRead(
    'GET drill',
    {},
    {
      enabled,
      refetchInterval: LIVE_MS / 2,
      refetchIntervalInBackground: true,
    },
  );
}

/** A write, which counts as under way until the page shows what it changed. */
export function useWrite<Input = void, Result = unknown>(
  send: (input: Input) => Promise<Result>,
): UseMutationResult<Result, Error, Input> {
  return useMutation({ mutationFn: send, onSuccess: () => queries.invalidateQueries() });
}
