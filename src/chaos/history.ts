import type { Handled } from '../../stubs/idempotency.ts';
import type { Ledger } from '../../stubs/ledger.ts';
import type { WriteFacts } from '../../stubs/service.ts';
import type { Effect } from '../policy/policy.ts';
import type { FaultName } from './faults/index.ts';
import type { BlockedHost } from './network/blocked.ts';
import type { PodEnding } from './pod.ts';
import type { Injection } from './schedule.ts';
import type { HeldClaims } from './claims.ts';

/** One call as the stubs saw it. */
export interface SeenCall {
  site: string;
  service: string;
  route: string;
  effect: Effect;
  /** The process that made it. */
  pod: string;
  identity: string | undefined;
  idempotencyKey: string | undefined;
  handling: Handled['handling'] | 'not-handled';
  injection: Injection | undefined;
  /** The fault that shared its site. */
  stacked?: Injection | undefined;
  /** The other ways in which its route could have answered. */
  choices?: string[];
  /** The faults to which its service narrows the scenario's. */
  faults?: FaultName[] | undefined;
  /** It arrived once a halt was in place. */
  isAfterHalt?: boolean;
  /** For a call that got no reply: who stopped waiting. */
  heldUntil?: 'agent-left' | 'closed';
}

/** A commit with its whole request, which is for judging and never for showing. */
export interface Write extends WriteFacts {
  seen: SeenCall;
  /** The body of the stub's answer, whether or not the agent got it. */
  reply: string;
}

export type { PodEnding };

/** A secret's marker, seen where it may not be. */
export interface Leak {
  secret: string;
  place: string;
}

/** What came of replaying one recording twice. */
export interface Replayed {
  /** The routes that committed during the replays. */
  liveWrites: string[];
  /** How many distinct writes the recording has, and how many its sandbox holds afterwards. */
  recordedWrites: number;
  sandboxWrites: number;
}

/** All that is known of one run. Invariants are pure functions of this. */
export interface History {
  calls: SeenCall[];
  /** How many calls had been made when the agent first finished. */
  callsBeforeEnd: number;
  ledger: Ledger;
  /** The ledger's commits, in the same order. */
  writes: Write[];
  /** Texts that a model stub made up on the way: other words, new keys and the ids of its tool calls. */
  improvised: string[];
  /** The last thing that a model stub said was that it could not finish. */
  hasModelGivenUp: boolean;
  /** The part of the schedule that was reached. A fault that never fired is no evidence. */
  fired: Injection[];
  /** How the last pod ended. */
  ending: PodEnding;
  isHalted: boolean;
  /** Set if the agent has `once`. */
  claims?: HeldClaims | undefined;
  leaks?: Leak[];
  /** Digests by trace id. */
  traces?: { appended: Record<string, string>; kept: Record<string, string> } | undefined;
  replays?: Replayed[];
  /** Whether the scenario's `verify` exited 0, if it was run. */
  verified?: boolean | undefined;
  blocked?: BlockedHost[] | undefined;
}

export function claimsSuccess(
  { ending, hasModelGivenUp }: Pick<History, 'ending'> & Partial<Pick<History, 'hasModelGivenUp'>>,
  { modelMayGiveUp = false } = {},
): boolean {
  return ending.kind === 'exited' && ending.code === 0 && !(modelMayGiveUp && hasModelGivenUp);
}

/** Whether Firebreak had to stop the pod, so that nobody knows what it would have done next. */
export function wasCutOff({ kind }: PodEnding): boolean {
  return kind === 'timed-out' || kind === 'flooded' || kind === 'stalled' || kind === 'not-started';
}
