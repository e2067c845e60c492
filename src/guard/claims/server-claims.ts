import { setTimeout as sleep } from 'node:timers/promises';
import { ClaimAnswer, type ClaimRequest, MAX_OUTCOMES, type Outcome } from '../../policy/claim.ts';
import { afterFreeTime } from '../free-time.ts';
import { describeFailure, post, reconnecting, type ServerAddress, StatusError } from '../server.ts';
import type { Claims, Patience, Self } from './claims.ts';

const ANSWER_WITHIN_MS = 3000;
const ASK_AGAIN_MS = 250;
/** For how long an outcome waits for a claim to ride with. */
const REPORT_AFTER_MS = 10;
const REPORT_AGAIN_MS = 500;
/** Beyond this the oldest are dropped, and their claims are left for a person. */
const MAX_UNREPORTED = 10_000;

interface Report {
  request: ClaimRequest;
  outcome: Outcome;
  /** How many messages are carrying it now. */
  carriers: number;
}

/** Claims at the server. Every message may be sent twice, so a lost reply only means asking again. */
export class ServerClaims implements Claims {
  readonly #server: ServerAddress;
  readonly #self: Self;
  readonly #warn: (message: string) => void;
  readonly #unreported = new Set<Report>();
  /** Each claim that is being asked for, and how to give it up. */
  readonly #asking = new Map<Promise<unknown>, AbortController>();
  #timer: NodeJS.Timeout | undefined;
  #retryTimer: NodeJS.Timeout | undefined;

  constructor(server: ServerAddress, self: Self, warn: (message: string) => void) {
    this.#server = server;
    this.#self = self;
    this.#warn = warn;
  }

  async claim(request: ClaimRequest, { waitMs, signals }: Patience): Promise<ClaimAnswer | undefined> {
    if (signals.some(({ aborted }) => aborted)) return undefined;
    const asking = new AbortController();
    const giveUp = (): void => asking.abort();
    for (const signal of signals) signal.addEventListener('abort', giveUp);
    const answer = this.#askUntil(request, waitMs, asking.signal);
    this.#asking.set(answer, asking);
    try {
      return await answer;
    } finally {
      this.#asking.delete(answer);
      for (const signal of signals) signal.removeEventListener('abort', giveUp);
    }
  }

  async report(request: ClaimRequest, outcome: Outcome): Promise<void> {
    this.#unreported.add({ request, outcome, carriers: 0 });
    const [oldest] = this.#unreported;
    if (oldest && this.#unreported.size > MAX_UNREPORTED) this.#unreported.delete(oldest);
    if (outcome === 'let-go') await this.#flush();
    else this.#timer ??= setTimeout(() => void this.#flush(), REPORT_AFTER_MS);
  }

  stopWaiting(): void {
    for (const asking of this.#asking.values()) asking.abort();
  }

  async close(): Promise<void> {
    await Promise.all(this.#asking.keys());
    // What other messages are carrying is sent again, since the process may end before they are answered.
    await this.#flush(() => true);
    if (this.#unreported.size > 0)
      this.#warn(
        'The guard was closed before the server heard how some claimed writes ended. See `firebreak claims`.',
      );
  }

  async #askUntil(
    request: ClaimRequest,
    waitMs: number,
    signal: AbortSignal,
  ): Promise<ClaimAnswer | undefined> {
    // An earlier try's outcome decides this one, so it rides along even if another message has it too.
    const isDue = (report: Report): boolean =>
      report.carriers === 0 ||
      (request.once !== undefined && report.request.once?.identity === request.once.identity);
    const patience = { isOver: waitMs === 0 };
    const endPatience = afterFreeTime(waitMs, () => (patience.isOver = true));
    try {
      for (;;) {
        try {
          return await this.#send(this.#due(isDue), request, signal);
        } catch (error) {
          if (signal.aborted) return undefined;
          this.#warn(`A write could not be claimed (${describeFailure(error)}). ${adviceOn(error)}`);
          if (patience.isOver || isFinal(error)) return undefined;
        }
        await sleep(ASK_AGAIN_MS, undefined, { signal }).catch(() => {});
      }
    } finally {
      endPatience();
    }
  }

  async #flush(isDue = ({ carriers }: Report): boolean => carriers === 0): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (let reports = this.#due(isDue); reports.length > 0; reports = this.#due(isDue)) {
      const isSent = await this.#send(reports).catch(() => false);
      if (!isSent || reports.length < MAX_OUTCOMES) return;
    }
  }

  /** It keeps no process alive, since the server may be gone for good. */
  #flushLater(): void {
    this.#retryTimer ??= setTimeout(() => {
      this.#retryTimer = undefined;
      void this.#flush();
    }, REPORT_AGAIN_MS).unref();
  }

  #due(isDue: (report: Report) => boolean): Report[] {
    return [...this.#unreported].filter(isDue).slice(0, MAX_OUTCOMES);
  }

  async #send(reports: Report[], claim?: ClaimRequest, signal?: AbortSignal): Promise<ClaimAnswer> {
    signal?.throwIfAborted();
    const outcomes = reports.map(({ request: { id, tool }, outcome }) => ({ id, tool, outcome }));
    const sending = new AbortController();
    const stop = (): void => sending.abort();
    const endPatience = afterFreeTime(ANSWER_WITHIN_MS, stop);
    signal?.addEventListener('abort', stop);
    for (const report of reports) report.carriers++;
    try {
      const answer = ClaimAnswer.parse(
        await reconnecting(() =>
          post(this.#server, 'claims', { ...this.#self, outcomes, claim }, sending.signal),
        ),
      );
      for (const report of reports) this.#unreported.delete(report);
      return answer;
    } catch (error) {
      if (reports.length > 0) this.#flushLater();
      throw error;
    } finally {
      for (const report of reports) report.carriers--;
      signal?.removeEventListener('abort', stop);
      endPatience();
    }
  }
}

/** The server has read the request and will not take it. */
function isFinal(error: unknown): boolean {
  return error instanceof StatusError && [400, 401, 403, 413].includes(error.status);
}

function adviceOn(error: unknown): string {
  return error instanceof StatusError && error.status === 404
    ? 'Check FIREBREAK_URL, and that the server is no older than this guard.'
    : 'Check FIREBREAK_URL and FIREBREAK_TOKEN.';
}
