import type { RunClock } from '../../pods/time/index.ts';
import { type Delivery, onceKnown, type Receiver } from '../transports/transport.ts';

export type Clock = Pick<RunClock, 'now' | 'after' | 'during'>;

/** One pod's calls to its stubs, on the run's clock: how long one is held, and when they have stopped. */
export class Traffic {
  /** Replies wait for this, so that one cannot overtake a signal to the pod that was sent before it. */
  signalled: Promise<void> | void = undefined;
  calls = 0;
  readonly #clock: Clock;
  readonly #holdForMs: number;
  #inFlight = 0;
  #onChange: (() => void) | undefined;

  constructor(clock: Clock, holdForMs: number) {
    this.#clock = clock;
    this.#holdForMs = holdForMs;
  }

  /**
   * What a call comes to. A hold is turned into a close once it has lasted.
   * @param over Fires when the call has been answered, or its caller has left.
   */
  carry(receive: Receiver, request: Parameters<Receiver>[0], over: AbortSignal): Delivery {
    const count = (change: number): void => {
      this.#inFlight += change;
      this.#onChange?.();
    };
    this.calls++;
    count(1);
    if (over.aborted) count(-1);
    over.addEventListener('abort', () => count(-1));
    return onceKnown(this.#attended(receive(request)), (known) => {
      if (known.kind === 'hold') return this.#held(known, over);
      const { signalled } = this;
      return signalled ? { kind: 'later', outcome: signalled.then(() => known) } : known;
    });
  }

  /** Settles once no call has been open for a while. The while is asked for afresh after each call. */
  quiet(forMs: () => number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      let cancel: (() => void) | undefined;
      this.#onChange = () => {
        cancel?.();
        if (this.#inFlight === 0 && !signal.aborted) cancel = this.#clock.after(forMs(), resolve);
      };
      signal.addEventListener('abort', this.#onChange);
      this.#onChange();
    });
  }

  #attended(outcome: Delivery): Delivery {
    if (outcome.kind !== 'later') return outcome;
    return {
      kind: 'later',
      outcome: this.#clock.during(outcome.outcome).then((next) => this.#attended(next)),
    };
  }

  #held(hold: Delivery & { kind: 'hold' }, over: AbortSignal): Delivery {
    if (!Number.isFinite(this.#holdForMs) || over.aborted) return hold;
    const outcome = new Promise<Delivery>((resolve) => {
      const cancel = this.#clock.after(this.#holdForMs, () => {
        hold.onOutwaited?.();
        resolve({ kind: 'close' });
      });
      over.addEventListener('abort', cancel);
    });
    return { kind: 'later', outcome };
  }
}
