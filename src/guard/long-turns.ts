const MAX_TURN_MS = 50;

/** Notices an agent whose awaits never reach the event loop. Meanwhile it can send no event, and hear of no halt. */
export class LongTurns {
  #beganAt: number | undefined;

  /** Whether this turn of the loop has gone on too long since it was first asked about. */
  isTooLong(): boolean {
    const now = performance.now();
    if (this.#beganAt === undefined) setImmediate(() => (this.#beganAt = undefined));
    return now - (this.#beganAt ??= now) > MAX_TURN_MS;
  }
}
