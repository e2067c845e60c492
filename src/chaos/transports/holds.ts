import type { Reply } from '../../../stubs/stub.ts';
import type { Outcome } from './transport.ts';

/** The calls that a transport is holding open. */
export class Holds {
  readonly #holdForMs: number;
  readonly #releases = new Set<() => void>();

  constructor(holdForMs: number) {
    this.#holdForMs = holdForMs;
  }

  /** The reply to send, or nothing once it is time to close the connection. */
  async settle(outcome: Outcome): Promise<Reply | undefined> {
    if (outcome.kind === 'reply') return outcome.reply;
    if (outcome.kind === 'close') return undefined;
    return new Promise((resolve) => {
      const release = (): void => {
        clearTimeout(timer);
        this.#releases.delete(release);
        resolve(undefined);
      };
      const timer = Number.isFinite(this.#holdForMs) ? setTimeout(release, this.#holdForMs) : undefined;
      this.#releases.add(release);
    });
  }

  releaseAll(): void {
    for (const release of this.#releases) release();
  }
}
