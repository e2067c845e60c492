import { setTimeout as sleep } from 'node:timers/promises';

/** How long a request waits for a look, counted from when that look began. */
const PATIENCE_MS = 600;

export interface Reading<Value> {
  value: Value;
  /** When the look that gave it began. */
  at: number;
}

/**
 * Looks that may hang, such as at a cluster. Callers share the one under way, and once it is late they get the last
 * reading at once. A browser has six connections to a server, so six held requests would freeze its every page.
 */
export class Readings<Value> {
  readonly #last = new Map<string, Reading<Value>>();
  readonly #underWay = new Map<string, Promise<unknown>>();

  /** Nothing if no look has ended yet. */
  async read(key: string, look: () => Promise<Value>): Promise<Reading<Value> | undefined> {
    await (this.#underWay.get(key) ?? this.#begin(key, look));
    return this.#last.get(key);
  }

  #begin(key: string, look: () => Promise<Value>): Promise<unknown> {
    const at = Date.now();
    const ended = look()
      .then((value) => this.#last.set(key, { value, at }))
      .finally(() => this.#underWay.delete(key));
    const endedOrLate = Promise.race([ended, sleep(PATIENCE_MS, undefined, { ref: false })]);
    this.#underWay.set(key, endedOrLate);
    return endedOrLate;
  }
}
