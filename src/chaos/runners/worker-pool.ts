import { join } from 'node:path';
import { shownPath } from '../../config/files.ts';
import { NoAnswerError } from '../../errors.ts';
import { findSeal } from '../../pods/sandbox/seal.ts';
import type { Schedule } from '../schedule.ts';
import type { ScenarioOutline, Runner, RunReport } from './runner.ts';
import { type WorkerSetup, Worker } from './worker.ts';

const LOAD_LIMIT_MS = 120_000;
/** How long after its own deadline a worker may take to say so. */
const GRACE_MS = 5000;

/**
 * Runs a module's scenario in worker processes. A function takes over its worker's clock, so each lane has its own,
 * started when it is first needed.
 */
export async function workerPool(load: WorkerSetup, lanes: number): Promise<Runner> {
  const { seal } = await findSeal();
  const workers = new Set<Worker>();
  const idle: Worker[] = [];
  const queue: { resolve(worker: Worker): void; reject(error: unknown): void }[] = [];
  let started = 0;

  async function start(): Promise<{ worker: Worker; outline: ScenarioOutline }> {
    const worker = new Worker(load, seal);
    workers.add(worker);
    const scratch = join(load.scratch, `worker-${++started}`);
    const { outline } = (await worker.ask({ load: { ...load, scratch } }, LOAD_LIMIT_MS)) ?? {};
    if (outline) return { worker, outline };
    throw new NoAnswerError(
      `${shownPath(load.source.file)} did not load within 2 minutes. Start the agent inside \`agent\`, not on import.`,
    );
  }

  function release(worker: Worker): void {
    const next = queue.shift();
    if (next) next.resolve(worker);
    else idle.push(worker);
  }

  async function acquire(): Promise<Worker> {
    const ready = idle.pop();
    if (ready) return ready;
    if (workers.size < lanes) {
      start().then(
        ({ worker }) => release(worker),
        (error: unknown) => queue.shift()?.reject(error),
      );
    }
    return new Promise((resolve, reject) => queue.push({ resolve, reject }));
  }

  async function close(): Promise<void> {
    await Promise.all([...workers].map((worker) => worker.close()));
  }

  const { worker: first, outline } = await start().catch(async (error: unknown) => {
    await close();
    throw error;
  });
  release(first);

  async function run(schedule: Schedule): Promise<RunReport> {
    const worker = await acquire();
    const answer = await worker.ask({ schedule }, outline.timeoutMs + GRACE_MS).catch((error: unknown) => {
      for (const waiting of queue.splice(0)) waiting.reject(error);
      throw error;
    });
    if (answer?.report) {
      release(worker);
      return answer.report;
    }
    // A function that never yields can only be stopped from outside.
    workers.delete(worker);
    await worker.close();
    return stuck(schedule);
  }

  return { outline, isolation: seal ? 'network' : 'sockets', lanes, run, close };
}

function stuck(fired: Schedule): RunReport {
  return {
    fired,
    sites: [],
    ending: { kind: 'timed-out' },
    checked: [],
    broken: [],
    story: [],
    held: { left: 0, closed: 0 },
    replays: [],
  };
}
