import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';

// Many tests start real processes, so the limits are generous. They only catch hangs.
const limits = { testTimeout: 120_000, hookTimeout: 180_000 };

const setupFiles = ['test/support/properties.ts'];

/** The truth suite's sequences mostly wait, so this many are played at once. */
const maxConcurrency = 8;

// Node parses this bundle at every start, and only the package's tests leave the loopback.
const env = { NODE_EXTRA_CA_CERTS: '' };

const slow = 'test/**/*.slow.test.ts';

const otherSuites = [slow, 'test/{samples,integration,browser,nightly,package,drills,manual,truth}/**'];

/** A search in process takes every request for its agent's, so it shares no worker with a guard that may still retry. */
const searches = ['test/chaos/**/*.test.ts', 'test/datasets/nightly.test.ts'];

// Files share a worker's loaded modules, so a test puts back every global that it changes.
const shared = { isolate: false, restoreMocks: true, env, setupFiles, ...limits };

// The night runs its own suites, and gives every other property more inputs.
const withProperties = readdirSync(join(import.meta.dirname, 'test'), { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.test.ts') && !/^(samples|integration|browser)\b/.test(file))
  .map((file) => join('test', file))
  .filter((file) => readFileSync(join(import.meta.dirname, file), 'utf8').includes("from 'fast-check'"));

export default defineConfig({
  test: {
    // Most tests wait on other processes, so more files run at once than there are cores to spare.
    maxWorkers: 4,
    globalSetup: 'test/support/install-temporal.ts',
    projects: [
      {
        test: {
          name: 'main',
          include: ['test/**/*.test.ts'],
          exclude: [...otherSuites, ...searches],
          ...shared,
        },
      },
      { test: { name: 'searches', include: searches, exclude: otherSuites, ...shared } },
      {
        test: {
          name: 'nightly',
          include: ['test/nightly/**/*.test.ts', ...withProperties],
          setupFiles,
          ...limits,
          maxConcurrency,
          testTimeout: 30 * 60_000,
        },
      },
      {
        test: {
          name: 'truth',
          include: ['test/truth/**/*.test.ts'],
          env,
          setupFiles,
          ...limits,
          maxConcurrency,
        },
      },
      { test: { name: 'slow', include: [slow], restoreMocks: true, env, setupFiles, ...limits } },
      ...['drills', 'manual', 'package', 'samples'].map((name) => ({
        test: {
          name,
          include: [`test/${name}/**/*.test.ts`],
          env: name === 'package' ? {} : env,
          setupFiles,
          ...limits,
        },
      })),
    ],
  },
});
