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
  },
});
