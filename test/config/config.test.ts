import { expect, test } from 'vitest';
import { loadProject } from '../../src/config/project.ts';
import { folderWith } from '../support/folder.ts';

const load = (text) => loadProject(folderWith({ 'firebreak.yaml': text })).config;

test.each([
  [
    'agents:\n  bot:\n    replicaz: 2',
    ':3: agents.bot.replicaz is not a known key. Did you mean "replicas"?',
  ],
  ['Tools: {}', ':1: Tools is not a known key. Did you mean "tools"?'],
  ['tools:\n  t:\n    effect: reed', ':3: tools.t.effect must be one of read, write. Did you mean "read"?'],
  [
    'tools:\n  t:\n    args:\n      id: string',
    ':4: tools.t.args.id must be bool, date, pseudonym or reference',
  ],
  [
    'tools:\n  t:\n    args:\n      id: { pattern: "a)|(b" }',
    ':4: tools.t.args.id.pattern is not a valid regular expression.',
  ],
  ['teams:\n  a: { ackWithin: 5 }', ':2: teams.a.ackWithin must be a duration'],
  ['teams:\n  a: { escalateTo: b }', ':2: teams.a.escalateTo names an unknown team, "b"'],
  ['version: 2', ':1: version must be 1'],
  ['tools:\n\tt: {}', ':2: this is not valid YAML.'],
  ['tools: {}\n---\nagents: {}', ':2: a second document starts here.'],
  ['tools:\n  t: { identity: [“order_id”] }', ':2: YAML takes a curly quote as part of the text.'],
  ['tools:\n  ‘t’: {}', ':2: YAML takes a curly quote'],
  [
    'tools:\n  t:\n    failsWhen: Error: no',
    ':3: this is not valid YAML. Nested mappings are not allowed in compact mappings. Check the indent, and quote',
  ],
  [Buffer.from('tools: {}', 'utf16le').toString(), ':1: this is not UTF-8 text.'],
])('a wrong config names its line and cause: %j', (text, message) => {
  expect(() => load(text)).toThrow(`firebreak.yaml${message}`);
});

test('a secret typed into the config is refused without being repeated', () => {
  const attempt = () => load('pseudonymKeys: [sk-live-123]');
  expect(attempt).toThrow('must be { env: NAME } or { file: PATH }');
  expect(attempt).not.toThrow('sk-live-123');
});

test('Windows line ends, a byte-order mark and an empty file are ordinary', () => {
  const text = 'teams:\n  a: { ackWithin: 5m }\n';
  expect(load(`\uFEFF${text.replaceAll('\n', '\r\n')}`)).toEqual(load(text));
  expect(load(`---\n${text}---\n# the end\n`)).toEqual(load(text));
  expect(load(text).teams.a.ackWithin).toBe(300_000);
  expect(load('# nothing yet\n').tools).toEqual({});
});

test('a file past the size limit is refused', () => {
  expect(() => load('#'.repeat(1024 * 1024 + 1))).toThrow('larger than the limit of 1 MiB');
});

test.each(['firebreak.yml', 'Firebreak.yml'])('a config named %s is not passed over in silence', (name) => {
  const root = folderWith({ [name]: 'tools: {}', 'deep/file': '' });
  expect(() => loadProject(`${root}/deep`)).toThrow(`${name}: the config must be named firebreak.yaml`);
});
