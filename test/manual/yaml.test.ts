import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { shippedPlugins } from '../../src/builtins/index.ts';
import { readSchedule } from '../../src/chaos/saved-schedules.ts';
import { loadScenarioFile } from '../../src/chaos/scenario-file.ts';
import { loadProject } from '../../src/config/project.ts';
import { readRunbook } from '../../src/incidents/runbook-files.ts';
import { widePatterns } from '../../src/policy/wide-patterns.ts';
import { folderWith } from '../support/folder.ts';
import { blocksOf, PAGES } from './blocks.ts';

const SCRIPTS = {
  'drain.sh': '#!/bin/sh',
  'is-drained.sh': '#!/bin/sh',
  'agent.py': '',
  'github.json': '{"openapi":"3.0.0","paths":{"/":{"get":{}}}}',
};
const fileOf = (value) => join(folderWith({ 'a.yaml': stringify(value), ...SCRIPTS }), 'a.yaml');
const projectOf = (config) => loadProject(folderWith({ 'firebreak.yaml': stringify(config), ...SCRIPTS }));
const withPlugins = (project) => [project, shippedPlugins(project)];
const runbookOf = (keys) =>
  readRunbook(
    ...withPlugins(projectOf({ agents: { 'support-bot': {} } })),
    fileOf({ name: 'a', inputs: { agent: {}, trace: {} }, ...keys }),
  );

/** Reads an example as the file that it is, or that it is a part of. */
function load(value) {
  if (Array.isArray(value)) return runbookOf({ steps: value });
  if (value.with) return runbookOf({ steps: [{ id: 'a', owner: 'on-call', action: 'http', ...value }] });
  if (value.steps) return runbookOf(value);
  if (value.triggers)
    return runbookOf({
      ...value,
      inputs: { agent: {} },
      steps: [{ id: 'a', owner: 'on-call', action: 'manual' }],
    });
  if (value.schedule) return readSchedule(fileOf(value));
  if (value.services) return loadScenarioFile(fileOf({ name: 'a', agent: { command: ['true'] }, ...value }));
  const [{ config }] = withPlugins(projectOf(value));
  expect(widePatterns(config)).toEqual([]);
  return config;
}

// The game-day and plug-in guides' files are run whole. The others belong to Alertmanager and Kubernetes.
const EXAMPLES = PAGES.filter((page) => !/game-days|plugins/.test(page)).flatMap((page) =>
  blocksOf(page, 'yaml')
    .filter((block) => !/^(receivers|rules):/m.test(block))
    .map((block) => [block.split('\n')[0], page, block]),
);

test.each(EXAMPLES)('the example `%s` in %s loads', (_start, _page, block) => {
  expect(() => load(parse(block))).not.toThrow();
});
