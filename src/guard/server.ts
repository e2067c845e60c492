import http, { type ClientRequestArgs, type IncomingHttpHeaders } from 'node:http';
import { urlToHttpOptions } from 'node:url';
import { errorCode, InputError } from '../errors.ts';
import { TIME_HEADER } from '../policy/clock.ts';
import { RecentMap } from '../recent-map.ts';
import type { Cutoff } from './cutoff.ts';
import { isBrokenConnection } from './errors.ts';
import type { ServerClock } from './server-clock.ts';

/** A guard keeps one connection for its lease and one for its events, and may find both closed. */
const MAX_RECONNECTS = 2;
/** A write waits for its claim, so an address is parsed only once. */
const targets = new RecentMap<ClientRequestArgs>(16);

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

export function addressOf({ url }: ServerAddress, route: string): URL {
  return new URL(`${url.replace(/\/+$/, '')}/api/v1/${route}`);
}

export async function post(
  server: ServerAddress,
  route: string,
  body: unknown,
  cutoff: Cutoff,
  clock?: ServerClock,
): Promise<unknown> {
  const askedAt = performance.now();
  const { status, headers, text } = await exchange(server, route, JSON.stringify(body), cutoff);
  const serverTime = Number.parseInt(String(headers[TIME_HEADER]));
  if (Number.isSafeInteger(serverTime)) clock?.note(serverTime, performance.now() - askedAt);
  if (status >= 300) throw new StatusError(status);
  return JSON.parse(text);
}

/** Not by `fetch`, which takes longer than the server does to store a claim, and which an agent may have replaced. */
async function exchange(
  server: ServerAddress,
  route: string,
  body: string,
  cutoff: Cutoff,
): Promise<{ status: number; headers: IncomingHttpHeaders; text: string }> {
  const { protocol, hostname, port, path } = targets.obtain(`${route} ${server.url}`, () =>
    urlToHttpOptions(addressOf(server, route)),
  );
  const { request } = protocol === 'https:' ? await import('node:https') : http;
  if (cutoff.reason) throw cutoff.reason;
  const headers = { authorization: `Bearer ${server.token}`, 'content-type': 'application/json' };
  return new Promise((resolve, reject) => {
    const fail = (error: Error): void => reject(cutoff.reason ?? error);
    const sent = request({ protocol, hostname, port, path, method: 'POST', headers }, (response) => {
      let text = '';
      response
        .setEncoding('utf8')
        .on('data', (chunk: string) => (text += chunk))
        .on('end', () => resolve({ status: response.statusCode ?? 502, headers: response.headers, text }))
        .on('error', fail);
    });
    cutoff.onAbort = () => sent.destroy(cutoff.reason);
    sent.on('error', fail).end(body);
  });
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
  if (status !== undefined && status >= 500) return "Check the server's /healthz, and its log.";
  return 'Check FIREBREAK_URL and FIREBREAK_TOKEN.';
}

export function describeFailure(error: unknown): string {
  return error instanceof StatusError ? error.message : (errorCode(error) ?? 'no answer');
}
