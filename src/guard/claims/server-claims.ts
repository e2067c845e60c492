import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import {
  ClaimAnswer,
  type ClaimMessage,
  type ClaimRequest,
  MAX_OUTCOMES,
  type ClaimOutcome,
} from '../../policy/claim.ts';
import { Cutoff } from '../cutoff.ts';
import { afterFreeTime } from '../free-time.ts';
import { adviceOn, describeFailure, post, reconnecting, type ServerAddress, StatusError } from '../server.ts';
import { ClaimSocket } from './claim-socket.ts';
import type { Claims, Patience, Self } from './claims.ts';

const ANSWER_WITHIN_MS = 3000;
/** A socket may have died in silence, and there must be time left to post. */
const SOCKET_WITHIN_MS = 1000;
const ASK_AGAIN_MS = 250;
/** For how long an outcome waits for a claim to ride with. */
const REPORT_AFTER_MS = 10;
const REPORT_AGAIN_MS = 500;
/** Beyond this the oldest are dropped, and their claims are left for a person. */
const MAX_UNREPORTED = 10_000;

interface Report {
  request: ClaimRequest;
  outcome: ClaimOutcome;
  /** How many messages are carrying it now. */
  carriers: number;
}

/** Claims at the server. Every message may be sent twice, so a lost reply only means asking again. */
export class ServerClaims implements Claims {
  readonly #server: ServerAddress;
  readonly #socket: ClaimSocket;
  readonly #self: Self;
  readonly #warn: (message: string) => void;
  readonly #unreported = new Set<Report>();
  readonly #asking = new Set<Promise<unknown>>();
  #isStopped = false;
  #timer: NodeJS.Timeout | undefined;
  #retryTimer: NodeJS.Timeout | undefined;

  constructor(server: ServerAddress, self: Self, warn: (message: string) => void) {
    this.#server = server;
    this.#socket = new ClaimSocket(server);
    this.#self = self;
    this.#warn = warn;
  }

  async claim(request: ClaimRequest, { waitMs, signals }: Patience): Promise<ClaimAnswer | undefined> {
    const isGivenUp = (): boolean => this.#isStopped || signals.some(({ aborted }) => aborted);
    const answer = this.#askUntil(request, waitMs, isGivenUp);
    this.#asking.add(answer);
    return answer.finally(() => this.#asking.delete(answer));
  }

  async report(request: ClaimRequest, outcome: ClaimOutcome): Promise<void> {
    this.#unreported.add({ request, outcome, carriers: 0 });
    const [oldest] = this.#unreported;
    if (oldest && this.#unreported.size > MAX_UNREPORTED) this.#unreported.delete(oldest);
    if (outcome === 'let-go') await this.#flush();
    else this.#timer ??= setTimeout(() => void this.#flush(), REPORT_AFTER_MS);
  }

  stopWaiting(): void {
    this.#isStopped = true;
  }

  async close(): Promise<void> {
    await Promise.all(this.#asking);
    // The calls that were just given up let their claims go.
    await nextTurn();
    // What other messages are carrying is sent again, since the process may end before they are answered.
    await this.#flush(() => true);
    this.#socket.close();
    if (this.#unreported.size > 0)
      this.#warn(
        'The guard was closed before the server heard how some claimed writes ended. See `firebreak claims`.',
      );
  }

  async #askUntil(
    request: ClaimRequest,
    waitMs: number,
    isGivenUp: () => boolean,
  ): Promise<ClaimAnswer | undefined> {
    // An earlier try's outcome decides this one, so it rides along even if another message has it too.
    const isDue = (report: Report): boolean =>
      report.carriers === 0 ||
      (request.once !== undefined && report.request.once?.identity === request.once.identity);
    const patience = { isOver: waitMs === 0 };
    const endPatience = afterFreeTime(waitMs, () => (patience.isOver = true));
    try {
      for (; !isGivenUp(); await sleep(ASK_AGAIN_MS)) {
        try {
          return await this.#send(this.#due(isDue), request, isGivenUp);
        } catch (error) {
          if (isGivenUp()) return undefined;
          this.#warn(`A write could not be claimed (${describeFailure(error)}). ${adviceOn(error)}`);
          if (patience.isOver || isFinal(error)) return undefined;
        }
      }
      return undefined;
    } finally {
      endPatience();
    }
  }

  async #flush(isDue = ({ carriers }: Report): boolean => carriers === 0): Promise<void> {
    this.#cancelTimer();
    for (let reports = this.#due(isDue); reports.length > 0; reports = this.#due(isDue)) {
      const isSent = await this.#send(reports).catch(() => false);
      if (!isSent || reports.length < MAX_OUTCOMES) return;
    }
  }

  #cancelTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  /** It keeps no process alive, since the server may be gone for good. */
  #flushLater(): void {
    if (this.#retryTimer) return;
    this.#retryTimer = setTimeout(() => {
      this.#retryTimer = undefined;
      void this.#flush();
    }, REPORT_AGAIN_MS).unref();
  }

  #due(isDue: (report: Report) => boolean): Report[] {
    return [...this.#unreported].filter(isDue).slice(0, MAX_OUTCOMES);
  }

  async #send(reports: Report[], claim?: ClaimRequest, isGivenUp?: () => boolean): Promise<ClaimAnswer> {
    const outcomes = reports.map(({ request: { id, tool }, outcome }) => ({ id, tool, outcome }));
    const message = { outcomes, claim, ...this.#self };
    for (const report of reports) report.carriers++;
    if (reports.length < MAX_OUTCOMES) this.#cancelTimer();
    try {
      const answer = ClaimAnswer.parse(
        (this.#socket.isOpen && (await this.#askOnSocket(message, isGivenUp))) ||
          (await this.#post(message, isGivenUp)),
      );
      for (const report of reports) this.#unreported.delete(report);
      return answer;
    } catch (error) {
      if (reports.length > 0) this.#flushLater();
      throw error;
    } finally {
      for (const report of reports) report.carriers--;
    }
  }

  async #askOnSocket(message: ClaimMessage, isGivenUp?: () => boolean): Promise<unknown> {
    const endPatience = afterFreeTime(SOCKET_WITHIN_MS, () => this.#socket.drop(), isGivenUp);
    const answer = await this.#socket.ask(JSON.stringify(message));
    endPatience();
    if (answer === undefined && isGivenUp?.()) throw new Error('The claim was given up.');
    return answer && JSON.parse(answer);
  }

  async #post(message: ClaimMessage, isGivenUp?: () => boolean): Promise<unknown> {
    const sending = new Cutoff();
    // A listener for each claim would pile up on a run's signal, of which Node warns.
    const endPatience = afterFreeTime(ANSWER_WITHIN_MS, () => sending.abort(), isGivenUp);
    const answer = await reconnecting(() => post(this.#server, 'claims', message, sending)).finally(
      endPatience,
    );
    if (message.claim) this.#socket.notePosted();
    return answer;
  }
}

/** The server has read the request and will not take it. */
function isFinal(error: unknown): boolean {
  return error instanceof StatusError && [400, 401, 403, 413].includes(error.status);
}
