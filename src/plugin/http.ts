import type { z } from 'zod';
import { InputError, NoAnswerError } from '../errors.ts';
import { jsonOrText } from '../data.ts';
import { Deferral, withBackOff } from './retries.ts';

export const TIMEOUT_MS = 10_000;

/** The server did nothing with the request, so even a write may be sent again. */
export const THROTTLED = [429];
/** The request may have had its effect: only for one of which twice is the same as once. */
export const PASSING_FAULTS = [...THROTTLED, 408, 500, 502, 503, 504];

export interface HttpCall {
  method?: string;
  headers?: Record<string, string>;
  /** Sent as JSON. */
  body?: unknown;
  /** Sent as a form, in place of `body`. */
  form?: Record<string, string> | undefined;
  timeoutMs?: number;
  /** Statuses above 299 that are an answer and not an error. */
  accept?: readonly number[];
  /** Statuses after which it is sent again. By default there are none: not even a GET is surely a read. */
  retryOn?: readonly number[];
  /** The longest `Retry-After` that is waited out. */
  patienceMs?: number;
  /** Is shown the headers of each answer with a status in `retryOn`. */
  onDeferral?: (headers: Headers) => void;
}

export interface HttpAnswer {
  status: number;
  headers: Headers;
  text: string;
  /** The body as data of this shape. */
  as<T>(schema: z.ZodType<T>): T;
}

/**
 * One request, repeated only as `retryOn` says. Errors name `who` and the status; an address or a body could be a secret.
 * @throws InputError if the request surely had no effect, and NoAnswerError if it may have had one.
 */
export async function call(who: string, url: string, options: HttpCall = {}): Promise<HttpAnswer> {
  const { method = 'GET', body, form, timeoutMs = TIMEOUT_MS, accept = [], retryOn = [] } = options;
  const request = build(who, url, {
    method,
    headers: { ...(body !== undefined && { 'content-type': 'application/json' }), ...options.headers },
    body: body === undefined ? form && new URLSearchParams(form) : JSON.stringify(body),
    // A redirect could carry the credential to another host.
    redirect: 'manual',
  });
  async function send(): Promise<Omit<HttpAnswer, 'as'> | Deferral> {
    try {
      const response = await fetch(request.clone(), { signal: AbortSignal.timeout(timeoutMs) });
      const { status, headers } = response;
      const text = await response.text();
      if (!retryOn.includes(status)) return { status, headers, text };
      options.onDeferral?.(headers);
      return new Deferral(status, headers.get('retry-after'));
    } catch {
      throw statusError(who, undefined);
    }
  }
  const route = [who, method, url.split('?')[0], ...retryOn].join(' ');
  const { status, headers, text } = await withBackOff(
    { who, route, patienceMs: options.patienceMs ?? TIMEOUT_MS },
    send,
  );
  if (status > 299 && !accept.includes(status)) throw statusError(who, status);
  return {
    status,
    headers,
    text,
    as(schema) {
      const parsed = schema.safeParse(jsonOrText(text));
      if (parsed.success) return parsed.data;
      throw new NoAnswerError(`${who} answered with a body of another shape. Check its address.`);
    },
  };
}

/** The error for a status that is not success, or for no answer at all. */
export function statusError(who: string, status: number | undefined): Error {
  if (status === undefined) return new NoAnswerError(`${who} did not answer.`);
  // A conflict can mean that an earlier request with this key is still at work.
  if (status >= 500 || [408, 409, 429].includes(status))
    return new NoAnswerError(`${who} answered HTTP ${status}.`);
  return new InputError(`${who} refused with HTTP ${status}. Check its address and credentials.`);
}

export function under(base: string, path: string): string {
  return base.replace(/\/+$/, '') + path;
}

function build(who: string, url: string, init: RequestInit): Request {
  try {
    return new Request(url, init);
  } catch {
    throw new InputError(`The request to ${who} has an address or a header that HTTP does not allow.`);
  }
}
