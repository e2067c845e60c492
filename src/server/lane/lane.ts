// Firebreak fails closed, so a stall of the server is an outage of every healthy agent. The lane is a thread that
// owns the server's port, answers leases, claims and halts itself, and passes everything else to the main thread.
import { once } from 'node:events';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { PACKAGE_ROOT } from '../../package-root.ts';
import { InputError } from '../../errors.ts';
import type { Services } from '../context.ts';
import type { FromLane, LaneOrders, ToLane } from './messages.ts';

const LANE_MAIN = join(PACKAGE_ROOT, 'dist/src/server/lane/lane-main.js');

export interface Lane {
  url: string;
  /** Rejects if the thread dies by itself. */
  failure: Promise<unknown>;
  stop(): Promise<void>;
}

export async function startLane(
  { project, bus, metrics, disk }: Services,
  orders: Omit<LaneOrders, 'root' | 'disk'>,
): Promise<Lane> {
  const workerData: LaneOrders = { ...orders, root: project.root, disk: disk.shared };
  const thread = new Worker(LANE_MAIN, { workerData });
  const ended = once(thread, 'exit');
  // oxlint-disable-next-line unicorn/require-post-message-target-origin -- a thread has no origin
  const send = (message: ToLane): void => thread.postMessage(message);
  const announceHalts = (): void => send('halts');

  const url = await new Promise<string>((resolve, reject) => {
    ended.catch(reject);
    thread.on('message', (message: FromLane) => {
      switch (message.kind) {
        case 'listening':
          return resolve(message.url);
        case 'refused':
          return reject(new InputError(message.message));
        case 'replicas':
          return void bus.emit('replicas');
        case 'answered':
          return message.requests.forEach(([route, status]) => metrics.countRequest(route, status));
      }
    });
  });
  bus.on('halts', announceHalts);
  return {
    url,
    failure: ended,
    async stop() {
      bus.off('halts', announceHalts);
      send('stop');
      await ended.catch(() => {});
    },
  };
}
