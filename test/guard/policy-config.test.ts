import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { AgentConfig } from '../../src/config/agents.ts';
import { Config } from '../../src/config/config.ts';
import { createGuard } from '../../src/guard/index.ts';
import { folderWith, readJsonLines } from '../support/folder.ts';

function guardOf(yaml: string) {
  const project = folderWith({ 'firebreak.yaml': yaml });
  const file = `${project}/events.jsonl`;
  return { guard: createGuard({ agent: 'shop', project, file }), file };
}

test('a guard keeps to the policy of a file from a newer release', async () => {
  const { guard, file } = guardOf(`
plugins: [./not-there.mjs]
budgets: { daily: 5 }
connectors: { vectors: { type: qdrant, url: 7 } }
agents: { shop: { sensitivity: restricted, input: { rush: bool }, stores: [vectors], canary: { share: 0.1 } } }
`);
  await guard.run({ input: { rush: true, name: 'Ada' } }, async () => {});
  await guard.close();
  const run = readJsonLines(file).at(-1);
  expect([run.sensitivity, run.args]).toEqual(['restricted', { rush: true }]);
});

test('no key of this release is taken for a mistake', () => {
  const blank = (schema, own: string[]) =>
    Object.fromEntries(Object.keys(schema.shape).flatMap((key) => (own.includes(key) ? [] : [[key, {}]])));
  const config = {
    ...blank(Config, ['version', 'models', 'stages', 'pseudonymKeys']),
    agents: { shop: blank(AgentConfig, ['sensitivity']) },
  };
  expect(() => guardOf(stringify(config))).not.toThrow();
});

test.each([
  ['tools: { refund: { efect: read } }', 'tools.refund.efect is not a known key. Did you mean "effect"?'],
  ['agents: { shop: { input: { id: text } } }', 'agents.shop.input.id must be bool'],
  ['agents: { shop: { sensitivty: restricted } }', 'Did you mean "sensitivity"?'],
  ['agents: { shop: { ouptut: {} } }', 'Did you mean "output"?'],
  ['tool: { refund: {} }', 'Did you mean "tools"?'],
  ['pseudonym_keys: [{ env: KEY }]', 'Did you mean "pseudonymKeys"?'],
  ['refund: { identity: [order] }', 'refund declares a tool outside `tools`'],
  ['agents: { shop: { tools: { refund: { effect: write } } } }', 'agents.shop.tools declares a tool outside'],
  ['version: 2', 'version must be 1'],
])('a guard refuses %s', (yaml, cause) => {
  expect(() => guardOf(yaml)).toThrow(cause);
  expect(() => guardOf(yaml)).toThrow('firebreak.yaml:1: ');
});
