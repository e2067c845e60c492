import { AsyncLocalStorage } from 'node:async_hooks';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ReplayPlan } from './plan.ts';
import { type ReplayedAgent, type ReplayOutput, Player } from './player.ts';

export { ReplayPlan };

/** One replay. A guard from either package may join it, so it has data and callbacks, and no methods. */
export interface ReplaySession {
  plan: ReplayPlan;
  output: ReplayOutput;
  player?: Player;
}

/** The player is made when a guard first joins, since only a guard knows the policy and the keys. */
export function playerOf(session: ReplaySession | undefined, agent: ReplayedAgent): Player | undefined {
  return session && (session.player ??= new Player(session.plan, session.output, agent));
}

// `firebreak` and `firebreak-guard` each load this module. With a scope of its own, a guard would miss a replay that
// the other began, and write for real.
const SCOPE = Symbol.for('firebreak.replay');
const shared: object & { [SCOPE]?: AsyncLocalStorage<ReplaySession> } = globalThis;
export const replayScope = (shared[SCOPE] ??= new AsyncLocalStorage<ReplaySession>());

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
  return { plan, output: { event: appendTo(EVENTS_FILE), liveRead: appendTo(LIVE_READS_FILE) } };
}
