import { realSetImmediate } from '../real-time.ts';

const PER_TURN = 16;

/**
 * Waits until no promise and no tick is left to run. Node drains both before each immediate, so those that are queued
 * together serve several such waits for the price of one turn of the event loop.
 */
export class Drains {
  #queued = 0;
  #wake: (() => void) | undefined;

  /** One wait at a time. It may end before any I/O has been looked at. */
  next(): Promise<void> {
    if (this.#queued === 0) {
      this.#queued = PER_TURN;
      realSetImmediate(this.#take);
      // The spare ones must not look like work that somebody has queued.
      for (let spare = 1; spare < PER_TURN; spare++) realSetImmediate(this.#take).unref();
    }
    return new Promise((resolve) => (this.#wake = resolve));
  }

  readonly #take = (): void => {
    this.#queued--;
    this.#wake?.();
  };
}
