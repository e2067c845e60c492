import type { z } from 'zod';
import { readSecret, type Secret } from '../config/secrets.ts';
import { InputError, NoAnswerError } from '../errors.ts';
import { jsonOrText } from '../policy/data.ts';

export const TIMEOUT_MS = 10_000;

export interface HttpCall {
  method?: string;
  headers?: Record<string, string>;
  /** Sent as JSON. */
  body?: unknown;
  timeoutMs?: number;
  /** Statuses above 299 that are an answer and not an error. */
  accept?: readonly number[];
}

export interface HttpAnswer {
  status: number;
  text: string;
  /** The body as data of this shape. */
  as<T>(schema: z.ZodType<T>): T;
}

/**
 * One request, never retried here. Errors name `who` and the status; an address or a body could be a secret.
 * @throws InputError if the request surely had no effect, and NoAnswerError if it may have had one.
 */
export async function call(who: string, url: string, options: HttpCall = {}): Promise<HttpAnswer> {
  const { method = 'GET', body, timeoutMs = TIMEOUT_MS, accept = [] } = options;
  const request = build(who, url, {
    method,
    headers: { ...(body !== undefined && { 'content-type': 'application/json' }), ...options.headers },
    body: body === undefined ? undefined : JSON.stringify(body),
    // A redirect could carry the credential to another host.
    redirect: 'manual',
  });
  const { status, text } = await fetch(request, { signal: AbortSignal.timeout(timeoutMs) })
    .then(async (response) => ({ status: response.status, text: await response.text() }))
    .catch(() => {
      throw statusError(who, undefined);
    });
  if (status > 299 && !accept.includes(status)) throw statusError(who, status);
  return {
    status,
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

export function bearer(token: Secret | undefined, root: string): Record<string, string> {
  return token ? { authorization: `Bearer ${readSecret(token, root)}` } : {};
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
