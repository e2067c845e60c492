import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  root: fileURLToPath(new URL('../..', import.meta.url)),
  test: {
    include: ['test/integration/**/*.test.ts'],
    globalSetup: 'test/support/install-temporal.ts',
    maxWorkers: 2,
    // They only catch hangs. A hook may have to install a server first.
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
