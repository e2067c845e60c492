import { createRequire } from 'node:module';
import { dirname } from 'node:path';

/** Where this package is installed. */
export const PACKAGE_ROOT = dirname(createRequire(import.meta.url).resolve('firebreak/package.json'));
