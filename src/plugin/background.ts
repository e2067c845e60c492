import { AsyncLocalStorage } from 'node:async_hooks';
import { kindOf } from './failures.ts';

const inPlugin = new AsyncLocalStorage<string>();
let isWatching = false;

/** Runs a plug-in's code. If work that it leaves behind throws later, the process lives, and so do the leases. */
export function asPlugin<T>(where: string, work: () => T): T {
  if (!isWatching) process.on('uncaughtException', onUncaught);
  isWatching = true;
  return inPlugin.run(where, work);
}

export function hasRunPlugin(): boolean {
  return isWatching;
}

function onUncaught(error: unknown): void {
  const where = inPlugin.getStore();
  if (where !== undefined) {
    process.stderr.write(`A plug-in threw ${kindOf(error)} in the background, after ${where}.\n`);
  } else if (process.listenerCount('uncaughtException') === 1) {
    // It is no plug-in's, so it ends the process as it would have.
    process.off('uncaughtException', onUncaught);
    process.nextTick(() => {
      throw error;
    });
  }
}
