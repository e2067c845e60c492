import type { Exit } from '../pods/child.ts';

/** How a pod ended. One that passes a limit is stopped. */
export type PodEnding =
  | Exit
  | { kind: 'threw'; what: string }
  /** It answered its job with a failure, such as `answers its job with 500`. */
  | { kind: 'gave-up'; how: string }
  /** Its job could not be delivered, or never ended. `next` says what to do about that. */
  | { kind: 'stalled'; how: string; next: string }
  | { kind: 'flooded'; with: 'output' | 'calls' };

/** One life of an agent's process. */
export interface Pod {
  ended: Promise<PodEnding>;
  /** Ends it at once, with no chance to clean up. */
  kill(): void;
  /** Stops it where it stands, as a long pause for garbage collection or a starved node does. */
  freeze(): void;
  thaw(): void;
  /** Runs another command beside a command's own, in the same network. */
  exec?(argv: readonly string[]): Promise<Exit>;
}

/** The variables that a pod starts with: `RUN_ID`, `EMPTY_DIR`, `VOLUME_DIR` and each stub's address. */
export type PodEnvironment = Record<string, string>;
