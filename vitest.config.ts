import { defineConfig } from 'vitest/config';

// Many tests start real processes, so the limits are generous. They only catch hangs.
const limits = { testTimeout: 120_000, hookTimeout: 180_000 };

export default defineConfig({
  test: {
    // Most tests wait on other processes, so more files run at once than there are cores to spare.
    maxWorkers: 3,
    globalSetup: 'test/support/install-temporal.ts',
    projects: [
      {
        test: {
          name: 'main',
          include: ['test/**/*.test.ts'],
          exclude: ['test/{samples,integration,browser,nightly}/**'],
          ...limits,
        },
      },
      { test: { name: 'samples', include: ['test/samples/**/*.test.ts'], ...limits } },
    ],
  },
});
