import { z } from 'zod';
import type { Reply } from '../../../stubs/stub.ts';
import type { Effect } from '../../policy/policy.ts';
import { onceKnown, type Delivery } from '../transports/transport.ts';

export const When = z.enum(['before-commit', 'after-commit']);
export type When = z.infer<typeof When>;

/** What can be done to the process behind a request. */
export interface PodControls {
  /** Sends it SIGKILL. Another starts with the same input. */
  kill: (options: { wipeEmptyDir: boolean }) => void;
  /** Freezes it while a second copy does the same work. */
  overtake: () => void;
  /** Does what an operator does to stop it. */
  halt: () => Promise<void>;
  /** Tries to delete the run's traces with its credentials. */
  deleteTraces: () => void;
}

/** What can be done with a request. */
export interface CallControls {
  /** Lets the service handle the call as usual, idempotency included. */
  handle: (choice?: string) => Delivery;
  /** The same, once the reply to the next call is computed. */
  handleLate: () => void;
  /** The reply with which its route reports a failure under status 200. */
  softError: () => Reply;
}

/** What a fault can do at a call. */
interface FaultContext extends PodControls, CallControls {
  when: When | undefined;
}

export interface Fault {
  /** The ways to inject it at a read, a write or the end. None means that it does not apply there. */
  variantsAt(site: Effect | 'end'): { when?: When }[];
  inject(context: FaultContext): Delivery;
  /** What the agent experienced, for a finding's story. */
  story: string;
  /** The scenario's key without which it cannot be injected. */
  needs?: 'halt' | 'traces';
  /** It applies only where the route offers this choice. */
  choice?: string;
  /** It may share a site with another fault, and acts on that one's outcome. */
  stacks?: boolean;
  /** The agent gets the service's own reply, so the call does not look failed. */
  leavesReply?: boolean;
}

/** For a fault that has one form, at any call. */
export const atAnyCall: Fault['variantsAt'] = (site) => (site === 'end' ? [] : [{}]);

/** For a fault whose point is that the call took effect. At a read it would only repeat another fault. */
export const atWrites: Fault['variantsAt'] = (site) => (site === 'write' ? [{}] : []);

/** For a fault that lets the call be handled, and gives the agent something other than its reply. */
export function insteadOfReply(outcome: Delivery): Fault['inject'] {
  return ({ handle }) => onceKnown(handle(), () => outcome);
}
