import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shippedPlugins } from '../../src/builtins/index.ts';
import { loadProject } from '../../src/config/project.ts';
import { Runbook } from '../../src/incidents/runbook.ts';
import { listRunbooks, readRunbook, runbookNamed } from '../../src/incidents/runbook-files.ts';
import { firebreak } from '../support/cli.ts';
import { folderWith } from '../support/folder.ts';

const HEAD = 'name: mine\ninputs: { agent: }\nsteps:\n';
const step = (id, action, rest = '') =>
  `  - { id: ${id}, owner: on-call, action: ${action}${rest && `, ${rest}`} }\n`;
const on = (id, action, rest = '') => step(id, action, `with: { agent: bot }${rest && `, ${rest}`}`);

const withPlugins = (project) => [project, shippedPlugins(project)];

function read(text) {
  const root = folderWith({ 'runbooks/mine.yaml': text });
  return readRunbook(...withPlugins(loadProject(root)), join(root, 'runbooks/mine.yaml'));
}

test.each([
  ['an unknown owner', '  - { id: a, owner: oncall, action: manual }\n', 4, /oncall.*Did you mean "on-call"/],
  ['a step with no owner', '  - { id: a, action: manual }\n', 4, /owner/],
  ['an unknown action', step('a', 'halt-tool'), 4, /halt-tools/],
  ['an unknown key', step('a', 'manual', 'aproval: owner'), 4, /aproval.*approval/],
  [
    'an unknown key of an action',
    step('a', 'command', 'with: { run: [true], verfy: [true] }'),
    4,
    /verfy.*verify/,
  ],
  ['an unknown input', step('a', 'command', 'with: { run: [echo, $(inputs.agnt)] }'), 4, /inputs\.agent/],
  [
    "a shell's reference",
    step('a', 'halt-tools', 'with: { agent: "${inputs.agent}" }'),
    4,
    /Write \$\(inputs\.agent\)/,
  ],
  [
    "Prometheus's reference",
    `${step('a', 'manual')}triggers: [{ alert: { alertname: A }, inputs: { agent: "{{ $labels.agent }}" } }]`,
    5,
    /Write \$\(labels\.agent\)/,
  ],
  ['a command with no comma', step('a', 'command', 'with: { run: [echo hi] }'), 4, /Put a comma/],
  ['an unknown need', step('a', 'manual') + step('b', 'manual', 'needs: [aa]'), 5, /"aa".*"a"/],
  ['a repeated id', step('a', 'manual') + step('a', 'manual'), 5, /repeats "a"/],
  ['a cycle', step('a', 'manual', 'needs: [b]') + step('b', 'manual'), 4, /cycle of a, b/],
  ['a step that needs itself', step('a', 'manual', 'needs: a'), 4, /cycle of a/],
  ['a halt that waits for a step', step('a', 'manual') + on('halt', 'halt-tools'), 5, /halt wait for "a"/],
  ['a halt that waits for a person', on('halt', 'halt-tools', 'approval: owner'), 4, /wait for a person/],
  [
    'a purge before the evidence',
    step('purge', 'purge-data', 'with: { agent: bot, subject: c-1 }') + on('keep', 'preserve-evidence'),
    4,
    /out of order.*"keep"/,
  ],
  [
    'a rotation beside the evidence',
    on('keep', 'preserve-evidence') + on('rotate', 'rotate-credentials', 'needs: []'),
    5,
    /out of order.*"keep"/,
  ],
  ['a resume with no halt', on('resume', 'resume-tools'), 4, /needs a halt-tools step/],
  ['a program that is missing', step('a', 'command', 'with: { run: [./drain.sh] }'), 4, /drain\.sh.*chmod/],
  ['a command as one string', step('a', 'command', 'with: { run: echo hi }'), 4, /list of a program/],
  [
    'an input as the program',
    step('a', 'command', 'with: { run: [$(inputs.agent)] }'),
    4,
    /choose the program/,
  ],
  [
    'an input as shell code',
    step('a', 'command', 'with: { run: [sh, -c, "echo $(inputs.agent)"] }'),
    4,
    /as code/,
  ],
  [
    'an input as the host',
    step('a', 'http', 'with: { url: "https://$(inputs.agent)/x" }'),
    4,
    /choose the host/,
  ],
  ['a timeout with no unit', step('a', 'manual', 'timeout: 30'), 4, /duration/],
  [
    'a trigger that leaves an input out',
    `${step('a', 'manual')}triggers:\n  - alert: { alertname: X }\n`,
    6,
    /no value for the input "agent"/,
  ],
  [
    'a trigger with an unknown input',
    `${step('a', 'manual')}triggers:\n  - alert: { a: b }\n    inputs: { agent: x, agnt: y }\n`,
    7,
    /agnt/,
  ],
  ['a later version', `${step('a', 'manual')}version: 2\n`, 5, /must be 1/],
  ['broken YAML', '  - { id: a\n', 5, /not valid YAML/],
])('%s is refused with its file, line and cause', (_name, steps, line, cause) => {
  expect(() => read(HEAD + steps)).toThrow(new RegExp(`mine\\.yaml:${line}: .*${cause.source}`));
});

test('a runbook saved with a BOM and CRLF reads as a clean one does', () => {
  const clean = `${HEAD}  - id: a\n    owner: on-call\n    action: manual\n    guidance: |\n      One.\n      Two.\n`;
  expect(read(`\uFEFF${clean.replaceAll('\n', '\r\n')}`)).toEqual(read(clean));
});

test('a step follows the one above it unless it gives needs', () => {
  const { steps } = read(HEAD + step('a', 'manual') + step('b', 'manual') + step('c', 'manual', 'needs: []'));
  expect(steps.map(({ needs }) => needs)).toEqual([[], ['a'], []]);
});

test('the shipped runbooks are sound, guide each owner, and survive being stored', () => {
  const runbooks = listRunbooks(...withPlugins(loadProject(folderWith()))).map(
    ({ runbook, error }) => runbook ?? error,
  );
  expect(runbooks.map(({ name }) => name)).toEqual([
    'bad-prompt',
    'data-leak',
    'leaked-credential',
    'prompt-injection',
    'repeated-writes',
    'runaway-agent',
  ]);
  for (const runbook of runbooks) {
    expect(runbook.steps.filter(({ guidance }) => !guidance)).toEqual([]);
    expect(Runbook.parse(JSON.parse(JSON.stringify(runbook)))).toEqual(runbook);
  }
});

test("a project's runbook replaces the shipped one of its name, and two of its own cannot share one", () => {
  const mine = `name: data-leak\nsteps:\n${step('mine', 'manual')}`;
  const project = loadProject(folderWith({ 'runbooks/a.yaml': mine, 'runbooks/b.yaml': mine }));
  expect(runbookNamed(...withPlugins(project), 'data-leak').steps).toMatchObject([{ id: 'mine' }]);
  expect(() => runbookNamed(...withPlugins(project), 'b')).toThrow(
    /b\.yaml:1: .*a\.yaml is also named "data-leak"/,
  );
  expect(() => runbookNamed(...withPlugins(project), 'bad-promt')).toThrow('Did you mean "bad-prompt"?');
});

test('an unknown connector is refused with its line', () => {
  const root = folderWith({ 'firebreak.yaml': 'agents:\n  bot:\n    stores: [cache]\n' });
  expect(() => loadProject(root)).toThrow(/firebreak\.yaml:3: .*connector.*"cache"/);
});

test.each([['check'], ['serve', '--port', '0'], ['run', 'mine']])(
  '%s exits 2 on a wrong runbook, before anything starts',
  async (...args) => {
    const root = folderWith({ 'runbooks/mine.yaml': HEAD + step('a', 'manual', 'needs: [b]') });
    const { code, stderr } = await firebreak(root, args);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/^runbooks\/mine\.yaml:4: /)]);
    expect(readdirSync(root)).not.toContain('.firebreak');
  },
);
