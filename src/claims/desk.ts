import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ClaimAnswer, ClaimMessage } from '../policy/claim.ts';
import type { Keyring } from '../policy/keyring.ts';
import { connectionOf } from '../store/connection.ts';
import type { LeaseStore } from '../store/leases.ts';
import { type Decided, keyedBy } from './batch.ts';
import { decideOnGuess } from './on-guess.ts';
import { decideUnderLock } from './under-lock.ts';
import { ClaimsUnderWay } from './under-way.ts';

/** The most claims and outcomes that share a commit, unless one message has more. Leases get their turn in between. */
const MAX_BATCH_ROWS = 100;

interface Asked {
  message: ClaimMessage;
  resolve(answer: ClaimAnswer): void;
  reject(error: unknown): void;
}

/** Answers guards' claims. Each is stored before it is answered, and those that arrive together share one commit. */
export class ClaimDesk {
  readonly #leases: LeaseStore;
  readonly #keyring: Keyring;
  readonly #waiting: Asked[] = [];
  /** Only on PostgreSQL, where a guess saves round trips. */
  readonly #underWay: ClaimsUnderWay | undefined;
  #isWorking = false;

  constructor(leases: LeaseStore, keyring: Keyring) {
    this.#leases = leases;
    this.#keyring = keyring;
    this.#underWay = connectionOf(leases).sqlite ? undefined : new ClaimsUnderWay();
  }

  answer(message: ClaimMessage): Promise<ClaimAnswer> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ message, resolve, reject });
      if (!this.#isWorking) void this.#work();
    });
  }

  /** One batch at a time, so that claims never take more than one of the connections that leases need. */
  async #work(): Promise<void> {
    this.#isWorking = true;
    while (this.#waiting.length > 0) {
      await nextTurn();
      const batch = this.#nextBatch();
      try {
        const { answers } = await this.#decide(batch.map(({ message }) => message));
        for (const asked of batch) asked.resolve(answerTo(asked.message, answers));
      } catch (error) {
        for (const asked of batch) asked.reject(error);
      }
    }
    this.#isWorking = false;
  }

  #nextBatch(): Asked[] {
    let rows = 0;
    const last = this.#waiting.findIndex(
      ({ message }) => (rows += 1 + message.outcomes.length) >= MAX_BATCH_ROWS,
    );
    return this.#waiting.splice(0, last < 0 ? this.#waiting.length : last + 1);
  }

  async #decide(messages: ClaimMessage[]): Promise<Decided> {
    const keyed = keyedBy(this.#keyring);
    const guess = this.#underWay?.reportedIn(messages);
    const decided =
      (guess && (await decideOnGuess(this.#leases, messages, guess, keyed))) ??
      (await decideUnderLock(this.#leases, messages, keyed));
    this.#underWay?.note(decided.changed);
    return decided;
  }
}

/** An empty answer lets a write through, so a missing one must not become that. */
function answerTo(message: ClaimMessage, answers: Decided['answers']): ClaimAnswer {
  const answer = answers.get(message);
  if (!answer) throw new Error('A claim was not decided.');
  return answer;
}
