import { join } from 'node:path';
import { json } from '../../stubs/stub.ts';
import type { Receiver } from '../chaos/transports/transport.ts';
import { PACKAGE_ROOT } from '../config/shipped.ts';
import { NoAnswerError } from '../errors.ts';
import { type Child, startChild } from '../pods/child.ts';
import type { TemporalTarget } from '../server/temporal/target.ts';

const WORKER_MAIN = join(PACKAGE_ROOT, 'dist/src/drills/worker-main.js');

export interface WorkerOrders {
  folder: string;
  temporal: TemporalTarget;
  /** Where it says that it is ready, and that a step has applied. */
  drillUrl: string;
}

/** Runs the worker in a child process, and starts another whenever the drill kills it. */
export class WorkerProcess {
  isReady = false;
  readonly #killAt = new Map<string, () => void>();
  #child: Child | undefined;
  #isStopped = false;
  #running: Promise<void> = Promise.resolve();

  /** Answers the worker. It waits for this at each step, so a kill here lands before the step is on record. */
  readonly receive: Receiver = ({ target }) => {
    const step = target.slice('/steps/'.length);
    const onKill = this.#killAt.get(step);
    if (target === '/ready') this.isReady = true;
    if (!onKill || !this.isReady) return { kind: 'reply', reply: json({}) };
    this.#killAt.delete(step);
    this.kill();
    onKill();
    return { kind: 'hold' };
  };

  start(orders: WorkerOrders, onFailure: (error: unknown) => void): void {
    this.#running = this.#keepRunning(orders).catch(onFailure);
  }

  killAt(step: string, onKill: () => void): void {
    this.#killAt.set(step, onKill);
  }

  kill(): void {
    this.isReady = false;
    void this.#child?.stop('SIGKILL');
  }

  stop(): Promise<void> {
    this.#isStopped = true;
    this.kill();
    return this.#running;
  }

  async #keepRunning(orders: WorkerOrders): Promise<void> {
    while (!this.#isStopped) {
      const argv = [process.execPath, WORKER_MAIN, JSON.stringify(orders)];
      this.#child = startChild(argv, { stdio: ['pipe', 'ignore', 'ignore'] });
      const { kind } = await this.#child.ended;
      if (kind === 'killed') continue;
      throw new NoAnswerError(
        `The drill's worker stopped by itself. See ${join(orders.folder, '.firebreak/worker.log')}.`,
      );
    }
  }
}
