import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { CONNECTORS } from '../../src/builtins/connectors/index.ts';
import { shippedPlugins } from '../../src/builtins/index.ts';
import { Config } from '../../src/config/config.ts';
import { parseAction, parseConnector } from '../../src/plugin/definitions.ts';
import { CHECKOUT } from '../support/folder.ts';

const plugins = shippedPlugins({ root: '.', config: Config.parse({}) });
const NAMES = [...plugins.actionNames, ...CONNECTORS.map(({ type }) => type)];
const ABOVE = /^src\/(builtins|cli|console|drills)\//;

/** A name with a dash is nothing else. A plain word, such as `http`, counts where it is compared with an action or a type. */
function namesIn(source: string) {
  const code = source.replaceAll(/\/\*[^]*?\*\/|^\s*\/\/.*/gm, '');
  return NAMES.filter((name) =>
    new RegExp(name.includes('-') ? `['"\`]${name}['"\`]` : `\\b(action|type)( [!=]== |\\()'${name}'`).test(
      code,
    ),
  );
}

test('nothing below the built-ins names a shipped action or type of connector', () => {
  expect(namesIn(`if (step.action === 'http' || is('halt-tools') || config?.type !== 'backups')`)).toEqual([
    'halt-tools',
    'http',
    'backups',
  ]);
  const files = ['src', 'workflows']
    .flatMap((folder) =>
      readdirSync(join(CHECKOUT, folder), { recursive: true, encoding: 'utf8' }).map(
        (file) => `${folder}/${file}`,
      ),
    )
    .filter((file) => file.endsWith('.ts') && !ABOVE.test(file));
  expect(files).toContain('src/incidents/open.ts');
  const found = files.flatMap((file) =>
    namesIn(readFileSync(join(CHECKOUT, file), 'utf8')).map((name) => `${file}: ${name}`),
  );
  expect(found).toEqual([]);
});

test("each shipped action and connector would be accepted as a plug-in's", () => {
  const parsed = [
    ...plugins.actionNames.map((name) => parseAction(plugins.action(name), [name])),
    ...CONNECTORS.map((connector) => parseConnector(connector, [connector.type])),
  ];
  expect(parsed.flatMap(({ problems = [] }) => problems)).toEqual([]);
});

test('firebreak/plugin imports no package', () => {
  const modules = new Set([join(CHECKOUT, 'dist/src/plugin/index.js')]);
  const packages = [];
  for (const file of modules)
    for (const [, name] of readFileSync(file, 'utf8').matchAll(/^(?:import|export) .*from ['"](.+)['"];$/gm))
      if (name.startsWith('.')) modules.add(join(dirname(file), name));
      else if (!name.startsWith('node:')) packages.push(name);
  expect([modules.size > 3, packages]).toEqual([true, []]);
});
