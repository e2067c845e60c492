import { defineConfig } from 'vite';

export default defineConfig({
  logLevel: 'warn',
  // The browser build of Markdown's entity decoder writes to innerHTML, which the page's policy forbids.
  resolve: { conditions: ['worker', 'module', 'browser', 'production'] },
  build: {
    outDir: '../../dist/console',
    emptyOutDir: true,
    // The policy forbids `data:` addresses too.
    assetsInlineLimit: 0,
    license: { fileName: 'LICENSES.md' },
    reportCompressedSize: false,
    // One script, so that a page which is open when the server goes away needs nothing more.
    chunkSizeWarningLimit: 600,
    // Libraries mark their files `use client`, which means nothing where there is no server rendering.
    rolldownOptions: { checks: { moduleLevelDirective: false, pluginTimings: false } },
  },
});
