// From the top floor to the bottom. A folder imports only from floors below its own.
const FLOORS = [
  ['src/cli/', 'src/console/', 'scenarios/', 'examples/'],
  ['src/vitest.ts'],
  ['src/index.ts'],
  ['src/drills/'],
  ['src/server/'],
  ['workflows/'],
  ['src/incidents/'],
  ['src/datasets/'],
  ['src/traces/', 'src/effects/', 'src/halts/'],
  ['src/chaos/'],
  ['stubs/'],
  ['src/guard/', 'src/store/', 'src/connectors/'],
  ['src/config/', 'src/processes/'],
  ['src/models/'],
  ['src/policy/'],
  ['src/errors.ts', 'src/wording.ts', 'src/batches.ts', 'src/proof.ts'],
  ['src/time.ts'],
];

const anyOf = (paths) => `^(${paths.join('|')})`;

const floorRules = FLOORS.flatMap((floor, index) =>
  floor.map((folder) => ({
    name: 'imports-point-down',
    from: { path: `^${folder}` },
    to: { path: anyOf(FLOORS.slice(0, index + 1).flat()), pathNot: `^${folder}` },
  })),
);

const rules = [
  ...floorRules,
  { name: 'no-cycles', from: {}, to: { circular: true } },
  { name: 'every-folder-has-a-floor', from: {}, to: { path: '^src/', pathNot: anyOf(FLOORS.flat()) } },
  {
    name: 'policy-is-pure',
    from: { path: '^src/policy/' },
    to: { dependencyTypes: ['core'], pathNot: '(crypto|module)$' },
  },
  {
    name: 'guard-stays-light',
    from: { path: '^src/guard/index.ts' },
    to: { path: 'node_modules/(@temporalio|kysely|better-sqlite3|msw|nock|commander|zx)/', reachable: true },
  },
  {
    name: 'workflows-import-only-temporal-and-types',
    from: { path: '^workflows/' },
    to: { pathNot: '^workflows/|node_modules/@temporalio/workflow/', dependencyTypesNot: ['type-only'] },
  },
];

module.exports = {
  forbidden: rules.map((rule) => ({ ...rule, severity: 'error' })),
  options: { doNotFollow: { path: 'node_modules|^dist/' }, tsPreCompilationDeps: true },
};
