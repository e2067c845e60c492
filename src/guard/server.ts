import { errorCode } from '../errors.ts';

/** A Firebreak server, as a guard reaches it. */
export interface ServerAddress {
  url: string;
  token: string;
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
): Promise<unknown> {
  const response = await fetch(`${server.url.replace(/\/+$/, '')}/api/v1/${route}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${server.token}`, 'content-type': 'application/json' },
    body: JSON.stringify(body),
    signal,
  });
  if (response.ok) return response.json();
  await response.body?.cancel();
  throw new StatusError(response.status);
}

export function describeFailure(error: unknown): string {
  return error instanceof StatusError ? error.message : (errorCode(error) ?? 'no answer');
}
