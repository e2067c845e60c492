import { inspect } from 'node:util';
import type { PodEnding } from '../history.ts';
import type { Pod } from '../pod.ts';
import type { PodSpec } from '../stages/stage.ts';
import { describeThrown } from '../thrown.ts';
import type { Delivery, Receiver } from '../transports/transport.ts';
import type { Actor, VirtualTime } from './virtual-time.ts';

/** A function cannot be killed, so a killed one is abandoned: no timer of its fires, and no call gets a reply. */
export class FunctionPod implements Pod, Actor {
  readonly ended: Promise<PodEnding>;
  readonly spec: PodSpec;
  isOver = false;
  readonly #time: VirtualTime<FunctionPod>;
  #settle: ((ending: PodEnding) => void) | undefined;
  #ending: PodEnding | undefined;
  /** Node reports an unhandled rejection only after the code that left it has run out, which may be all the agent. */
  #hasJustReturned = false;
  /** While it is frozen: what waits for the thaw. */
  #postponed: (() => void)[] | undefined;

  constructor(time: VirtualTime<FunctionPod>, spec: PodSpec, agent: () => unknown) {
    this.#time = time;
    this.spec = spec;
    this.ended = new Promise((settle) => (this.#settle = settle));
    this.#inItsTurn(() => {
      Promise.resolve()
        .then(agent)
        .then(
          (result) => {
            if (result !== undefined && !this.isOver) this.#print(result, 8);
            this.#hasJustReturned = !this.isOver;
            return this.end({ kind: 'exited', code: 0 });
          },
          (error: unknown) => this.crash(error),
        );
    });
  }

  end(ending: PodEnding): void {
    if (this.isOver) return;
    this.isOver = true;
    this.#ending = ending;
    // What it had already queued runs out first, so that none of that is taken for the next pod's doing.
    this.#time.after(0, () => this.#settle?.(this.#ending ?? ending));
  }

  /** Ends it as Node ends a process for an error that nothing caught, which prints the error. */
  crash(error: unknown): void {
    if (this.isOver && !this.#hasJustReturned) return;
    this.#hasJustReturned = false;
    this.#print(error);
    this.#ending = { kind: 'threw', what: describeThrown(error) };
    this.end(this.#ending);
  }

  kill(): void {
    this.end({ kind: 'killed' });
  }

  freeze(): void {
    this.#postponed ??= [];
  }

  thaw(): void {
    const postponed = this.#postponed ?? [];
    this.#postponed = undefined;
    for (const callback of postponed) this.#inItsTurn(callback);
  }

  wake(callback: () => void): void {
    if (this.#postponed) return void this.#postponed.push(callback);
    try {
      callback();
    } catch (error) {
      this.crash(error);
    }
  }

  /** Makes a call on its behalf. A frozen pod neither sends nor hears. */
  send(receive: Receiver, request: Parameters<Receiver>[0]): Delivery {
    return this.#onceAwake(() => this.#hear(receive(request)));
  }

  #print(value: unknown, depth = 2): void {
    if (this.spec.isOutputRead) this.spec.onOutput(`${inspect(value, { depth })}\n`);
  }

  #hear(outcome: Delivery): Delivery {
    if (outcome.kind === 'later')
      return { kind: 'later', outcome: outcome.outcome.then((known) => this.#hear(known)) };
    this.#time.activity++;
    return this.#onceAwake(() => outcome);
  }

  #onceAwake(next: () => Delivery): Delivery {
    if (this.isOver) return { kind: 'later', outcome: new Promise(() => {}) };
    const postponed = this.#postponed;
    if (!postponed) return next();
    return { kind: 'later', outcome: new Promise((resolve) => postponed.push(() => resolve(next()))) };
  }

  #inItsTurn(callback: () => void): void {
    this.#time.after(0, () => {
      if (this.isOver) return;
      this.#time.running = this;
      this.wake(callback);
    });
  }
}
