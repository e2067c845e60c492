import { join } from 'node:path';
import { json } from '../../stubs/stub.ts';
import type { Receiver } from '../chaos/transports/transport.ts';
import { PACKAGE_ROOT } from '../package-root.ts';
import { NoAnswerError } from '../errors.ts';
import { startChild } from '../pods/child.ts';
import { Supervisor } from '../pods/supervisor.ts';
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
  #supervisor: Supervisor | undefined;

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
    const argv = [process.execPath, WORKER_MAIN, JSON.stringify(orders)];
    this.#supervisor = new Supervisor(() => startChild(argv, { stdio: ['pipe', 'ignore', 'ignore'] }), {
      afterMs: 0,
      onExit({ kind }) {
        if (kind === 'killed') return;
        throw new NoAnswerError(
          `The drill's worker stopped by itself. See ${join(orders.folder, '.firebreak/worker.log')}.`,
        );
      },
    });
    this.#supervisor.done.catch(onFailure);
  }

  killAt(step: string, onKill: () => void): void {
    this.#killAt.set(step, onKill);
  }

  kill(): void {
    this.isReady = false;
    this.#supervisor?.child.kill();
  }

  async stop(): Promise<void> {
    this.isReady = false;
    await this.#supervisor?.stop();
  }
}
