import { AsyncLocalStorage } from 'node:async_hooks';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ReplayPlan } from './plan.ts';
import { type Cast, type Latch, Player } from './player.ts';

export { ReplayPlan };

/** One replay. Its player is made when a guard first joins, since only a guard knows the policy and the keys. */
export class ReplaySession {
  readonly #plan: ReplayPlan;
  readonly #latch: Latch;
  #player: Player | undefined;

  constructor(plan: ReplayPlan, latch: Latch) {
    this.#plan = plan;
    this.#latch = latch;
  }

  playerFor(cast: Cast): Player {
    return (this.#player ??= new Player(this.#plan, this.#latch, cast));
  }
}

export const replayScope = new AsyncLocalStorage<ReplaySession>();

/** The replay that the current function is part of. */
export function currentSession(): ReplaySession | undefined {
  return replayScope.getStore();
}

/** A command is replayed through a folder, which needs no network. This variable names it. */
export const REPLAY_VARIABLE = 'FIREBREAK_REPLAY';
export const PLAN_FILE = 'plan.json';
export const EVENTS_FILE = 'events.jsonl';
export const LIVE_READS_FILE = 'live-reads.jsonl';

/** The replay that this whole process is part of. */
export function sessionOfProcess(): ReplaySession | undefined {
  const folder = process.env[REPLAY_VARIABLE];
  if (!folder) return undefined;
  const plan = ReplayPlan.parse(JSON.parse(readFileSync(join(folder, PLAN_FILE), 'utf8')));
  const appendTo = (file: string) => (line: object) =>
    appendFileSync(join(folder, file), `${JSON.stringify(line)}\n`);
  return new ReplaySession(plan, { event: appendTo(EVENTS_FILE), liveRead: appendTo(LIVE_READS_FILE) });
}
