import { backOffMs } from '../back-off.ts';
import { NoAnswerError } from '../errors.ts';

const MAX_TRIES = 5;
const FIRST_BACK_OFF_MS = 100;

/** A server's "not now", with its `Retry-After` if it gave one. */
export class Deferral {
  readonly status: number;
  readonly afterMs: number;

  constructor(status: number, retryAfter: string | null | undefined) {
    const text = retryAfter?.trim() ?? '';
    this.status = status;
    // It is a number of seconds or a date.
    this.afterMs = (/^\d+(\.\d+)?$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now()) || 0;
  }
}

/** When each route may be asked again. It outlives a call, so that a step's next attempt obeys the server too. */
const notBefore = new Map<string, number>();

/** Sends until the answer is no `Deferral`. It waits as long as the server asks, and twice as long each time. */
export async function withBackOff<T>(
  { who, route, patienceMs }: { who: string; route: string; patienceMs: number },
  send: () => Promise<T | Deferral>,
): Promise<T> {
  const deadline = Date.now() + patienceMs;
  for (let tries = 1; ; tries++) {
    const due = notBefore.get(route) ?? 0;
    if (due > Math.max(deadline, Date.now())) {
      throw new NoAnswerError(`${who} takes no such request for ${Math.ceil((due - Date.now()) / 1000)} s.`);
    }
    await waitUntil(due);
    if (notBefore.get(route) === due) notBefore.delete(route);

    const answer = await send();
    if (!(answer instanceof Deferral)) return answer;
    if (answer.afterMs > 0) notBefore.set(route, Date.now() + answer.afterMs);
    if (tries === MAX_TRIES) throw new NoAnswerError(`${who} answered HTTP ${answer.status}.`);
    await waitUntil(Date.now() + backOffMs(tries, FIRST_BACK_OFF_MS) * (0.5 + Math.random() / 2));
  }
}

export async function waitUntil(time: number): Promise<void> {
  if (time > Date.now()) await new Promise((resolve) => setTimeout(resolve, time - Date.now()));
}
