import { fileURLToPath } from 'node:url';

export const TASK_QUEUE = 'firebreak';

/** Where the build puts the bundled workflows. Bundling them at each start would cost two seconds. */
export const BUNDLE_FILE = fileURLToPath(new URL('../../../workflows/bundle.js', import.meta.url));

/** The Temporal that a server or a worker talks to. */
export interface TemporalTarget {
  address: string;
  namespace: string;
}
