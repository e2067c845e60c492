import { resolve } from 'node:path';
import { defineConfig, type RolldownOptions } from 'rolldown';
import { licences } from './build/licences.ts';
import { types } from './build/types.ts';

const ROOT = resolve(import.meta.dirname, '../..');
const ENTRIES = { index: `${ROOT}/src/guard/index.ts`, otel: `${ROOT}/src/guard/otel/index.ts` };

// Each entry is one small file, since most of a start goes on finding, linking and scanning modules.
export default defineConfig(
  Object.entries(ENTRIES).map(([name, input]): RolldownOptions => ({
    input,
    platform: 'node',
    external: ['ws'],
    // For Node, yaml offers only CommonJS, of which nothing can be left out.
    resolve: { alias: { yaml: `${ROOT}/node_modules/yaml/browser/index.js` } },
    // A schema that only the server uses is not built.
    treeshake: { manualPureFunctions: ['z'] },
    plugins: [licences(`${name}.js.LICENSES.txt`), name === 'index' && types(ROOT, Object.values(ENTRIES))],
    output: {
      dir: 'dist',
      entryFileNames: `${name}.js`,
      cleanDir: name === 'index',
      minify: true,
      keepNames: true,
      sourcemap: true,
    },
  })),
);
