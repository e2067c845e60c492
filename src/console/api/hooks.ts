import { QueryClient, useMutation, useQuery, type UseQueryOptions } from '@tanstack/react-query';
import { useEffect, useRef } from 'react';
import type { Answer, ApiRequest, RouteName } from '../../server/api-client.ts';
import { api, hasStatus, isOutage } from './client.ts';

/** How often a live view asks again. Nothing is asked while the tab is hidden. */
export const LIVE_MS = 1000;
const RECOVER_EVERY_MS = 2000;
/** How late the next answer may be before a reading counts as old. */
const GRACE_MS = 4000;

export const queries = new QueryClient({
  defaultOptions: {
    // A server on loopback answers while the browser is offline, and a write must never wait in a queue.
    // Reads of traces are audited, so none that was answered is repeated unasked.
    queries: { networkMode: 'always', retry: false, refetchOnWindowFocus: false },
    mutations: { networkMode: 'always' },
  },
});

/** What the server said, and when. */
export interface Reading<Data> {
  data: Data | undefined;
  error: Error | null;
  isPending: boolean;
  /** By this device's clock. */
  readAt: number;
  /** After this long with no newer answer, it is shown as old. */
  freshForMs: number;
  readAgain: () => void;
}

export interface ReadOptions extends Pick<UseQueryOptions, 'gcTime' | 'refetchIntervalInBackground'> {
  /** Left out, it is read once. */
  everyMs?: number | undefined;
  enabled?: boolean;
  /** It is read again at once when this changes. */
  follows?: unknown;
}

/** Every read of the console. One that meets an outage is tried until it is answered. */
export function useReading<Data>(
  key: unknown[],
  read: () => Promise<Data>,
  { everyMs, follows, ...options }: ReadOptions = {},
): Reading<Data> {
  const { data, error, isPending, dataUpdatedAt, refetch } = useQuery({
    queryKey: key,
    queryFn: read,
    refetchInterval({ state }) {
      if (isOutage(state.error)) return RECOVER_EVERY_MS;
      return everyMs !== undefined && !hasStatus(state.error, 400, 403, 404) && everyMs;
    },
    refetchOnWindowFocus: everyMs !== undefined,
    ...options,
  });
  const followed = useRef(follows);
  useEffect(() => {
    if (followed.current !== follows && options.enabled !== false) void refetch();
    followed.current = follows;
  }, [follows, refetch, options.enabled]);
  const freshForMs = (everyMs ?? Infinity) + GRACE_MS;
  return { data, error, isPending, readAt: dataUpdatedAt, freshForMs, readAgain: () => void refetch() };
}

export function useRead<Name extends RouteName>(
  name: Name,
  request: ApiRequest<Name>,
  options?: ReadOptions,
): Reading<Answer<Name>> {
  return useReading([name, request], () => api(name, request), options);
}

export function useLive<Name extends RouteName>(
  name: Name,
  request: ApiRequest<Name>,
  everyMs = LIVE_MS,
): Reading<Answer<Name>> {
  return useRead(name, request, { everyMs });
}

/** A drill's server stops soon after the scorecard, so even a hidden tab keeps asking. */
export function useDrill(enabled = true): Reading<Answer<'GET drill'>> {
  return useRead('GET drill', {}, { enabled, everyMs: LIVE_MS / 2, refetchIntervalInBackground: true });
}

export interface Write<Input, Result> {
  /** Does nothing while an earlier one is under way, so a double click sends one. */
  send: (input: Input, onDone?: (result: Result) => void) => void;
  error: Error | null;
  isPending: boolean;
}

/** A write, which counts as under way until the page shows what it changed. */
export function useWrite<Input = void, Result = unknown>(
  work: (input: Input) => Promise<Result>,
): Write<Input, Result> {
  const isUnderWay = useRef(false);
  const { mutate, error, isPending } = useMutation({
    mutationFn: work,
    onSuccess: () => queries.invalidateQueries(),
    // A refusal often means that the page is behind.
    onError: () => void queries.invalidateQueries(),
    onSettled: () => void (isUnderWay.current = false),
  });
  function send(input: Input, onDone?: (result: Result) => void): void {
    if (isUnderWay.current) return;
    isUnderWay.current = true;
    mutate(input, { onSuccess: (result) => onDone?.(result) });
  }
  return { send, error, isPending };
}
