// From the top layer to the bottom. A folder imports only from layers below its own.
const LAYERS = [
  ['src/cli/', 'src/console/', 'scenarios/', 'examples/'],
  ['src/vitest.ts'],
  ['src/index.ts'],
  ['src/drills/'],
  ['src/server/'],
  ['workflows/'],
  ['src/builtins/'],
  ['src/incidents/'],
  ['src/purges/', 'src/datasets/'],
  ['src/traces/', 'src/effects/', 'src/halts/', 'src/claims/'],
  ['src/chaos/'],
  ['stubs/'],
  ['src/gateway/'],
  ['src/guard/', 'src/store/', 'src/plugin/'],
  ['src/config/', 'src/pods/'],
  ['src/models/'],
  ['src/policy/'],
  // The small shared files, which may import each other.
  ['src/(?!index|vitest)[^/]+$'],
];

const anyOf = (paths) => `^(${paths.join('|')})`;

const layerRules = LAYERS.flatMap((layer, index) =>
  layer.map((folder) => ({
    name: 'imports-point-down',
    from: { path: `^${folder}` },
    to: { path: anyOf(LAYERS.slice(0, index + 1).flat()), pathNot: `^${folder}` },
  })),
);

const rules = [
  ...layerRules,
  { name: 'no-cycles', from: {}, to: { circular: true } },
  { name: 'every-folder-has-a-layer', from: {}, to: { path: '^src/', pathNot: anyOf(LAYERS.flat()) } },
  {
    name: 'policy-is-pure',
    from: { path: '^src/policy/' },
    to: { dependencyTypes: ['core'], pathNot: '(crypto|module)$' },
  },
  {
    name: 'sql-stays-in-the-store',
    from: { path: '^src/', pathNot: '^src/store/' },
    to: { path: 'node_modules/(kysely|better-sqlite3)/' },
  },
  {
    name: 'guard-stays-light',
    from: { path: '^src/guard/index.ts' },
    to: { path: 'node_modules/(@temporalio|kysely|better-sqlite3|msw|nock|commander)/', reachable: true },
  },
  {
    name: 'workflows-import-only-temporal-and-types',
    from: { path: '^workflows/' },
    to: {
      pathNot: '^workflows/|node_modules/@temporalio/(workflow|common)/',
      dependencyTypesNot: ['type-only'],
    },
  },
];

module.exports = {
  forbidden: rules.map((rule) => ({ ...rule, severity: 'error' })),
  options: {
    doNotFollow: { path: 'node_modules|^dist/' },
    exclude: { path: '^scenarios/published/' },
    tsPreCompilationDeps: true,
  },
};
