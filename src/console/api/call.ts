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

/** Calls the API with the session's cookie. The type of the answer is the caller's claim about the route. */
export async function call<Answer>(
  method: 'GET' | 'POST' | 'DELETE',
  path: string,
  body?: unknown,
): Promise<Answer> {
  const isRead = method === 'GET';
  // A proxy's error page is not JSON, so it counts as no answer too.
  const { response, answer } = await fetch(`/api/v1/${path}`, {
    method,
    headers: { 'content-type': 'application/json' },
    ...(!isRead && { body: JSON.stringify(body) }),
    signal: AbortSignal.timeout(isRead ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS),
  })
    .then(async (reply) => ({ response: reply, answer: await reply.json() }))
    .catch(() => {
      const next = isRead
        ? 'Check your connection, and that `firebreak serve` is running.'
        : 'This may or may not have taken effect, so look before you try again.';
      throw new ApiError(`Firebreak did not answer. ${next}`, null);
    });
  if (response.ok) return answer;
  throw new ApiError(String(answer.error), response.status);
}

/** A path with each value kept to one segment: route`incidents/${id}/close`. */
export function route(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}
