import type { Ending } from '../../processes/child.ts';

/** One life of an agent's process. */
export interface Pod {
  ended: Promise<Ending>;
  /** Ends it at once, with no chance to clean up. */
  kill(): void;
}

/** The variables that a pod starts with: `RUN_ID`, `EMPTY_DIR`, `VOLUME_DIR` and each stub's address. */
export type PodEnvironment = Record<string, string>;
