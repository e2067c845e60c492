import { apiClient } from '../../server/api-client.ts';

const READ_TIMEOUT_MS = 10_000;
const WRITE_TIMEOUT_MS = 120_000;

class ApiError extends Error {
  /** Null: no answer came from Firebreak. */
  readonly status: number | null;

  constructor(message: string, status: number | null) {
    super(message);
    this.status = status;
  }
}

export function hasStatus(error: unknown, status: number | null): boolean {
  return error instanceof ApiError && error.status === status;
}

/** Calls the API with the session's cookie. */
export const api = apiClient(
  (path, init) => {
    const signal = AbortSignal.timeout(init.method === 'GET' ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS);
    return fetch(path, { ...init, headers: { 'content-type': 'application/json' }, signal }).catch(() => {
      throw noAnswer(init.method);
    });
  },
  // A proxy's error page counts as no answer too.
  ({ method, status, error }) => (error === undefined ? noAnswer(method) : new ApiError(error, status)),
);

function noAnswer(method: string): ApiError {
  const next =
    method === 'GET'
      ? 'Check your connection, and that `firebreak serve` is running.'
      : 'This may or may not have taken effect, so look before you try again.';
  return new ApiError(`Firebreak did not answer. ${next}`, null);
}
