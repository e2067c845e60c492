import { setTimeout as sleep } from 'node:timers/promises';
import { type Store, write } from '../store/database.ts';
import { readPurge, updatePurge } from '../store/purges.ts';

/** A pass that has not been heard of for this long is taken for dead, and another begins. */
export const PASS_LEASE_MS = 15_000;
const RENEW_EVERY_MS = PASS_LEASE_MS / 3;
const POLL_MS = 250;

/** This process's passes. A rewrite of the file can hold up the renewal of their leases, so they also queue here. */
const queues = new WeakMap<Store, Map<string, Promise<unknown>>>();

/** Runs `pass` once no other pass of this purge is under way, in this process or any other. */
export async function withPassLock<T>(store: Store, id: string, pass: () => Promise<T>): Promise<T> {
  const queue = queues.get(store) ?? new Map<string, Promise<unknown>>();
  queues.set(store, queue);
  const run = (): Promise<T> => underLease(store, id, pass);
  const mine = queue.get(id)?.then(run, run) ?? run();
  queue.set(id, mine);
  try {
    return await mine;
  } finally {
    if (queue.get(id) === mine) queue.delete(id);
  }
}

async function underLease<T>(store: Store, id: string, pass: () => Promise<T>): Promise<T> {
  const leaseUntil = (running_until: number | null): Promise<void> =>
    write(store, (tx) => updatePurge(tx, id, { running_until }));
  while (!(await claim(store, id))) await sleep(POLL_MS);
  let renewal = Promise.resolve();
  // A renewal that fails is made up for by the next.
  const renew = (): void => void (renewal = leaseUntil(Date.now() + PASS_LEASE_MS).catch(() => {}));
  const timer = setInterval(renew, RENEW_EVERY_MS);
  try {
    return await pass();
  } finally {
    clearInterval(timer);
    await renewal;
    await leaseUntil(null);
  }
}

async function claim(store: Store, id: string): Promise<boolean> {
  const isFree = async (reader: Store): Promise<boolean> =>
    ((await readPurge(reader, id)).running_until ?? 0) <= Date.now();
  if (!(await isFree(store))) return false;
  return write(store, async (tx) => {
    if (!(await isFree(tx))) return false;
    await updatePurge(tx, id, { running_until: Date.now() + PASS_LEASE_MS });
    return true;
  });
}
