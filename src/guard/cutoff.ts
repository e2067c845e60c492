/**
 * What ends an attempt or a request early: a halt, a timeout or the guard's closing. It makes an `AbortSignal` only for a tool that
 * asks for one, since a signal costs more than the rest of a call, and keeps its listeners' memory until a full collection.
 */
export class Cutoff {
  /** Set once it is cut off. */
  reason: Error | undefined;
  /** Is told when it is cut off. */
  onAbort: (() => void) | undefined;
  /** Cuts it off if its lease has lapsed since it was let through. */
  lookAgain: (() => void) | undefined;
  #controller: AbortController | undefined;

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.reason) this.#controller.abort(this.reason);
    return this.#controller.signal;
  }

  /** The first reason stands. */
  abort(reason = new Error('No answer came in time.')): void {
    if (this.reason) return;
    this.reason = reason;
    this.#controller?.abort(reason);
    this.onAbort?.();
  }
}
