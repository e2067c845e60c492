import { join } from 'node:path';
import { expand } from '../template.ts';
import type { PodEnvironment } from './pod.ts';
import { DEFAULT_RECORDING } from './recordings.ts';

interface Places {
  runId: string;
  emptyDir: () => string;
  volumeDir: () => string;
  recording: string | undefined;
}

/**
 * A pod's variables. Reading one that names a folder makes the folder.
 *
 * V8 keeps an object's getters, and all that they close over, until a full collection. Made inside a `Run`, these
 * would keep every call of every run that long.
 */
export function podEnvironment(
  given: PodEnvironment,
  { runId, emptyDir, volumeDir, recording }: Places,
): PodEnvironment {
  return {
    ...given,
    RUN_ID: runId,
    get EMPTY_DIR() {
      return emptyDir();
    },
    get VOLUME_DIR() {
      return volumeDir();
    },
    get FIREBREAK_CLAIMS() {
      return join(volumeDir(), 'claims');
    },
    get FIREBREAK_EVENTS() {
      return recordingIn(volumeDir(), recording);
    },
  };
}

export function recordingIn(volumeDir: string, recording = DEFAULT_RECORDING): string {
  return expand(recording, { VOLUME_DIR: volumeDir });
}
