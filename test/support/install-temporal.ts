import { loadProject } from '../../src/config/project.ts';
import { findTemporal } from '../../src/server/temporal/binary.ts';

/** Installs Temporal once, before several test files would each start to. */
export async function setup() {
  await findTemporal(loadProject(), console.error);
}
