import type { Switch, SwitchReading } from '../plugin/kinds.ts';
import { InputError, NoAnswerError, safeMessage } from '../errors.ts';
import { declared } from '../names.ts';
import { type Store, write } from '../store/database.ts';
import { readHalts } from '../store/halts.ts';
import {
  forgetSwitchRetry,
  noteSwitchRetry,
  readSwitchRetries,
  type SwitchKey,
} from '../store/switch-retries.ts';
import type { HaltReadServices } from './services.ts';

const RETRY_EVERY_MS = 3000;

/** A switch as one holder of a halt sees it. One that gives no answer may yet; one that refuses will not. */
export interface SwitchView {
  state: SwitchReading['state'] | 'unreachable' | 'refusing';
  isHeld: boolean;
  detail: string;
}

export function switchesOf(
  { project, plugins }: Pick<HaltReadServices, 'project' | 'plugins'>,
  agent: string,
): Switch[] {
  const names = declared(project.config.agents, agent)?.switches ?? [];
  return names.map((name) => {
    try {
      return plugins.connect('switch', name);
    } catch (error) {
      // The lease is halted all the same, and so is every other switch.
      const fail = (): Promise<never> => Promise.reject(error);
      return { effect: `The switch ${name} cannot be used.`, hold: fail, release: fail, read: fail };
    }
  });
}

/** Makes an agent's switches agree with the store on whether this holder halts it. One that fails stops no other. */
export async function syncSwitches(services: HaltReadServices, agent: string, holder: string): Promise<void> {
  const switches = switchesOf(services, agent);
  if (switches.length === 0) return;
  const { store } = services;
  const isHalting = async (): Promise<boolean> =>
    (await readHalts(services.leases, agent)).some((halt) => halt.holder === holder);
  const wanted = await isHalting();
  // Noted while it is tried, so that a crash leaves it to be tried again, and a busy store does not hold it up.
  const noting = wanted
    ? undefined
    : write(store, (tx) => noteSwitchRetry(tx, { agent, holder })).catch(() => {});
  const results = await Promise.allSettled(
    switches.map((one) => one[wanted ? 'hold' : 'release'](holderOnSwitch(agent, holder))),
  );
  await noting;
  // No transaction spans the store and a cluster, so a resume may have overtaken this halt.
  if ((await isHalting()) !== wanted) return syncSwitches(services, agent, holder);

  const errors = results.flatMap((result): unknown[] =>
    result.status === 'rejected' ? [result.reason] : [],
  );
  const failure = errors.map(safeMessage).join(' ');
  const noted = (failure || !wanted) && recordOutcome(store, { agent, holder }, failure);
  // A halt waits for no write to the record.
  if (!wanted) await noted;
  if (errors.length === 0) return;
  const message = `The lease is ${wanted ? 'halted' : 'released'}, and a switch is not: ${failure} The server keeps trying.`;
  throw errors.every((error) => error instanceof InputError)
    ? new InputError(message)
    : new NoAnswerError(message);
}

function recordOutcome(store: Store, key: SwitchKey, failure: string): Promise<void> {
  return write(store, (tx) =>
    failure ? noteSwitchRetry(tx, key, failure) : forgetSwitchRetry(tx, key),
  ).catch(() => {});
}

/** Tries each hold or release that failed until its switches agree. One that hangs holds up no other. Call the result to stop. */
export function startSwitchRetries(services: HaltReadServices): () => void {
  const { store } = services;
  const underWay = new Set<string>();
  async function retry({ agent, holder }: SwitchKey): Promise<void> {
    const key = holderOnSwitch(agent, holder);
    if (underWay.has(key)) return;
    underWay.add(key);
    try {
      await syncSwitches(services, agent, holder);
      await recordOutcome(store, { agent, holder }, '');
    } finally {
      underWay.delete(key);
    }
  }
  async function retryAll(): Promise<void> {
    const due = (await readSwitchRetries(store)).filter(
      ({ asked_at }) => asked_at <= Date.now() - RETRY_EVERY_MS,
    );
    await Promise.allSettled(due.map(retry));
  }
  // A failure is stored with its retry, where people read it.
  const timer = setInterval(() => void retryAll().catch(() => {}), RETRY_EVERY_MS);
  return () => clearInterval(timer);
}

export function viewSwitches(
  services: HaltReadServices,
  agent: string,
  holder: string,
): Promise<SwitchView[]> {
  return Promise.all(
    switchesOf(services, agent).map(async (one): Promise<SwitchView> => {
      try {
        const { state, holders, detail } = await one.read();
        return { state, isHeld: holders.includes(holderOnSwitch(agent, holder)), detail };
      } catch (error) {
        const state = error instanceof InputError ? 'refusing' : 'unreachable';
        return { state, isHeld: false, detail: safeMessage(error) };
      }
    }),
  );
}

/** Agents may share a switch, and one incident may halt several of them. */
function holderOnSwitch(agent: string, holder: string): string {
  return `${agent}/${holder}`;
}
