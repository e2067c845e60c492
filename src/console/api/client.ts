import { apiClient } from '../../server/api-client.ts';

const READ_TIMEOUT_MS = 10_000;
const WRITE_TIMEOUT_MS = 120_000;
/** These reads search other systems, or carry a whole window of traces. */
const LONG_READS = /\/(matches|evidence|revealed|report|effects|refused|blockers|traces)\?/;

/** The API names a field by its place in the request, and a page by its label. */
const FIELDS: Record<string, string> = { sinceMs: 'time to look back', text: 'note', scope: 'list of tools' };

class ApiError extends Error {
  /** Null: no answer came from Firebreak. */
  readonly status: number | null;

  constructor(message: string, status: number | null) {
    super(message);
    this.status = status;
  }
}

export function hasStatus(error: unknown, ...statuses: (number | null)[]): boolean {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** Whether asking again, unchanged, may get an answer. */
export function isOutage(error: unknown): boolean {
  return error instanceof ApiError && (error.status === null || error.status >= 500);
}

/** Calls the API with the session's cookie. */
export const api = apiClient(
  (path, init) => {
    const signal = AbortSignal.timeout(
      init.method === 'GET' && !LONG_READS.test(path) ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS,
    );
    return fetch(path, { ...init, headers: { 'content-type': 'application/json' }, signal }).catch(() => {
      throw noAnswer(init.method);
    });
  },
  // A proxy's error page counts as no answer too.
  ({ method, status, error }) =>
    error === undefined ? noAnswer(method) : new ApiError(inPageWords(error), status),
);

function inPageWords(message: string): string {
  return message.replaceAll(/^body\.(\w+)\S*/gm, (_, field: string) => `The ${FIELDS[field] ?? field}`);
}

function noAnswer(method: string): ApiError {
  const next =
    method === 'GET'
      ? 'Check your connection. This page keeps trying.'
      : 'This may or may not have taken effect, so look before you try again.';
  return new ApiError(`Firebreak did not answer. ${next}`, null);
}
