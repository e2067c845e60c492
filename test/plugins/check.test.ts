import { expect, test } from 'vitest';
import { shippedPlugins } from '../../src/builtins/index.ts';
import { loadProject } from '../../src/config/project.ts';
import { firebreak } from '../support/cli.ts';
import { folderWith } from '../support/folder.ts';

test.each([
  ['connectors:\n  c: { type: foldr }', /:2: connectors.c.type must be one of .* Did you mean "folder"\?/],
  [
    'connectors:\n  c:\n    type: folder\n    path: a\n    pth: b',
    ':5: connectors.c.pth is not a known key. Did you mean "path"?',
  ],
  [
    'plugins: [a]\nconnectors:\n  c: { type: backups, keptFor: 3 }',
    ':3: connectors.c.keptFor must be a duration',
  ],
  [
    'connectors:\n  c: { type: folder, path: a }\nagents:\n  bot: { switches: [c] }',
    ':4: agents.bot.switches[0] needs a connector of type kubernetes-flag or kubernetes-scale',
  ],
])('a wrong shipped connector names its line and cause: %j', (text, message) => {
  expect(() => shippedPlugins(loadProject(folderWith({ 'firebreak.yaml': text })))).toThrow(message);
});

const HOOKS = 'plan() {}, apply() {}, verify() {}';

test('check names each fault of the plug-ins and their steps, with its line, and quotes no error or value', async () => {
  const root = folderWith({
    'firebreak.yaml': [
      'plugins:',
      ...['./gone.mjs', './throws.mjs', './needs.mjs', './wrong.mjs', 'acme'].map((entry) => `  - ${entry}`),
      'connectors:',
      '  a: { type: acme-store, size: sk-live-1 }',
      '  b: { type: acme-stor }',
    ].join('\n'),
    'throws.mjs': `throw new TypeError('sk-live-2');`,
    'needs.mjs': `import 'acme-sdk'; export default [];`,
    'wrong.mjs': `export default [{ name: 'halt-tools', ${HOOKS} }, { type: 'redis' }, { name: 'a', repeatible: true, ${HOOKS} }];`,
    'node_modules/acme/package.json': '{ "type": "module", "exports": { "import": "./main.js" } }',
    'node_modules/acme/main.js': `
      setInterval(() => {}, 1000);
      const validate = async (value) =>
        /^\\d+$/.test(value.size) ? { value } : { issues: [{ path: [{ key: 'size' }], message: value.size + ' is no number' }] };
      const schema = { '~standard': { version: 1, vendor: 'acme', validate } };
      export default [{ name: 'resize', args: schema, ${HOOKS} }, { type: 'acme-store', settings: schema }];`,
    'runbooks/mine.yaml': [
      'name: mine',
      'inputs: { size: }',
      'steps:',
      '  - { id: a, owner: on-call, action: resize, with: { size: large } }',
      '  - { id: b, owner: on-call, action: resise }',
      '  - { id: c, owner: on-call, action: resize, with: { size: $(inputs.size) } }',
    ].join('\n'),
  });
  const { code, stderr } = await firebreak(root, ['check']);
  expect(stderr.trim().split('\n')).toEqual(
    [
      /^firebreak.yaml:2: .*gone.mjs.* is neither a file nor a package/,
      /^firebreak.yaml:3: .*threw TypeError as it loaded/,
      /^firebreak.yaml:4: .*imports the package acme-sdk/,
      /^firebreak.yaml:5: .*repeatible is not a known key. Did you mean "repeatable"/,
      /^firebreak.yaml:5: .*"halt-tools", which Firebreak ships/,
      /^firebreak.yaml:5: .*"redis", which Firebreak ships/,
      /^firebreak.yaml:8: connectors.a.size is not valid: … is no number/,
      /^firebreak.yaml:9: .*Did you mean "acme-store"/,
      /^runbooks.mine.yaml:4: steps.0..with.size is not valid/,
      /^runbooks.mine.yaml:5: .*Did you mean "resize"/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect([code, stderr.includes('sk-live')]).toEqual([2, false]);
});
