import { z } from 'zod';
import type { Reply } from '../../../stubs/stub.ts';
import type { Effect } from '../../policy/policy.ts';
import type { Outcome } from '../transports/transport.ts';

export const When = z.enum(['before-commit', 'after-commit']);
export type When = z.infer<typeof When>;

/** What a fault can do at a call. */
export interface Injecting {
  when: When | undefined;
  /** Lets the service handle the call as usual, idempotency included. */
  handle: () => Reply;
  /** Sends SIGKILL to the pod that made the call. Another starts with the same input. */
  killPod: (options: { wipeEmptyDir: boolean }) => void;
}

export interface Fault {
  /** The ways to inject it at a read, a write or the end. None means that it does not apply there. */
  variantsAt(site: Effect | 'end'): { when?: When }[];
  inject(context: Injecting): Outcome;
  /** What the agent experienced, for a finding's story. */
  story: string;
}

/** For a fault that has one form, at any call. */
export const atAnyCall: Fault['variantsAt'] = (site) => (site === 'end' ? [] : [{}]);

/** For a fault whose point is that the call took effect. At a read it would only repeat another fault. */
export const atWrites: Fault['variantsAt'] = (site) => (site === 'write' ? [{}] : []);
