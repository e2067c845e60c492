import type { PodEnding } from './history.ts';

/** One life of an agent's process. */
export interface Pod {
  ended: Promise<PodEnding>;
  /** Ends it at once, with no chance to clean up. */
  kill(): void;
  /** Stops it where it stands, as a long pause for garbage collection or a starved node does. */
  freeze(): void;
  thaw(): void;
}

/** The variables that a pod starts with: `RUN_ID`, `EMPTY_DIR`, `VOLUME_DIR` and each stub's address. */
export type PodEnvironment = Record<string, string>;
