import { InputError, NoAnswerError } from '../errors.ts';
import type { ServerAddress } from '../guard/server.ts';
import { type ApiClient, apiClient, type Failure } from './api-client.ts';

/** Until an answer begins. A long one may go on for as long as its pieces keep coming. */
const REQUEST_TIMEOUT_MS = 120_000;

/** A client for a command, or a drill, that holds a token. */
export function httpClient({ url, token }: ServerAddress): ApiClient {
  if (!URL.canParse(url) || !/^https?:/.test(url))
    throw new InputError('FIREBREAK_URL must be an address such as http://127.0.0.1:7117.');
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  return apiClient((path, init) => {
    const waiting = new AbortController();
    const timer = setTimeout(() => waiting.abort(), REQUEST_TIMEOUT_MS);
    return fetch(url.replace(/\/+$/, '') + path, { ...init, headers, signal: waiting.signal })
      .finally(() => clearTimeout(timer))
      .catch(() => {
        throw new NoAnswerError(
          `The server at ${new URL(url).origin} did not answer. Is \`firebreak serve\` running there?`,
        );
      });
  }, commandError);
}

/** The kind of error decides a command's exit code. */
export function commandError({ status, error }: Failure): Error {
  if (error !== undefined) return status >= 500 ? new NoAnswerError(error) : new InputError(error);
  return new NoAnswerError(
    `The answer (HTTP ${status}) is not from Firebreak, or stopped short. Check FIREBREAK_URL.`,
  );
}
