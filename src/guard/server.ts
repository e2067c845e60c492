import { errorCode, InputError } from '../errors.ts';
import { TIME_HEADER } from '../policy/clock.ts';
import { isBrokenConnection } from './errors.ts';
import type { ServerClock } from './server-clock.ts';

/** A guard keeps one connection for its lease and one for its events, and may find both closed. */
const MAX_RECONNECTS = 2;

/** A Firebreak server, as a guard reaches it. */
export interface ServerAddress {
  url: string;
  token: string;
}

/** The server that FIREBREAK_URL and FIREBREAK_TOKEN name, if they do. */
export function serverInEnvironment(): ServerAddress | undefined {
  const { FIREBREAK_URL: url, FIREBREAK_TOKEN: token } = process.env;
  if (!url) return undefined;
  if (token) return { url, token };
  throw new InputError(
    'FIREBREAK_URL is set and FIREBREAK_TOKEN is not. Make one with `firebreak token create`.',
  );
}

/** The server answered, and the answer was no. */
export class StatusError extends Error {
  readonly status: number;

  constructor(status: number) {
    super(`HTTP ${status}`);
    this.status = status;
  }
}

export async function post(
  server: ServerAddress,
  route: string,
  body: unknown,
  signal: AbortSignal,
  clock?: ServerClock,
): Promise<unknown> {
  const askedAt = performance.now();
  const response = await fetch(`${server.url.replace(/\/+$/, '')}/api/v1/${route}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${server.token}`, 'content-type': 'application/json' },
    body: JSON.stringify(body),
    signal,
  });
  const serverTime = Number.parseInt(response.headers.get(TIME_HEADER) ?? '');
  if (Number.isSafeInteger(serverTime)) clock?.note(serverTime, performance.now() - askedAt);
  if (response.ok) return response.json();
  await response.body?.cancel();
  throw new StatusError(response.status);
}

/**
 * Sends again at once if the connection turns out to be closed, as a kept-alive one may be after the thread was
 * blocked. The server takes any request of a guard twice without harm.
 */
export async function reconnecting<T>(send: () => Promise<T>, retries = MAX_RECONNECTS): Promise<T> {
  try {
    return await send();
  } catch (error) {
    if (retries === 0 || !isBrokenConnection(error)) throw error;
    return reconnecting(send, retries - 1);
  }
}

export function adviceOn(error: unknown): string {
  const status = error instanceof StatusError ? error.status : undefined;
  if (status === 403) return "Check FIREBREAK_TOKEN: an agent's token must have the agent's name.";
  if (status === 404) return 'Check FIREBREAK_URL, and that the server is no older than this guard.';
  return 'Check FIREBREAK_URL and FIREBREAK_TOKEN.';
}

export function describeFailure(error: unknown): string {
  return error instanceof StatusError ? error.message : (errorCode(error) ?? 'no answer');
}
