import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadProject } from '../../src/config/project.ts';
import { loadDrill } from '../../src/drills/load-drill.ts';
import { drillModel } from '../../src/drills/model.ts';
import { firebreak } from '../support/cli.ts';
import { AGENT_FILE, DRILL, mailerProject } from './small-agent.ts';

const load = (files, variant?) => () => loadDrill(loadProject(mailerProject(files)), 'mail', variant);
const drill = (text) => ({ 'scenarios/drills/mail.yaml': text });
const agent = (text) => ({ 'scenarios/drills/agents/mailer.yaml': text });
const withFault = (fault) => drill(`${DRILL}faults:\n  - ${fault}`);

test.each([
  [withFault('{ fault: timout, at: mail POST /send }'), /mail.yaml:7: .*Did you mean "timeout"/],
  [withFault('{ fault: timeout }'), /:7: .*needs `at`/],
  [withFault('{ fault: timeout, at: mail POST /sent }'), /:7: .*Did you mean "mail POST \/send"/],
  [withFault('{ fault: worker-kill, step: drian }'), /:7: .*Did you mean "drain"/],
  [withFault('{ fault: worker-kill, at: mail POST /send }'), /:7: .*unknown route for worker-kill/],
  [drill(DRILL.replace('runbook: stop-mailer', 'runbook: stop-mailr')), /:4: .*Did you mean "stop-mailer"/],
  [drill(DRILL.replace('agent: mailer\n', 'agent: mailr\n')), /:3: .*Did you mean "mailer"/],
  [drill(DRILL.replace('inputs:', 'alert:')), /:5: .*match no trigger/],
  [drill(DRILL.replace('{ agent: mailer }', '{ agent: billing }')), /would act on billing/],
  [drill(`${DRILL}real: { connectors: [pager] }`), /:6: real.connectors\[0\]/],
  [drill(`${DRILL}outage: { prompt: Be rash. }`), /:6: outage.prompt needs/],
  [agent(AGENT_FILE.replace('name: mailer', 'name: mailr')), /mailer.yaml:2: .*Did you mean "mailer"/],
  [agent(AGENT_FILE.replace('[node,', '[nodde,')), /mailer.yaml:3: .*not a program/],
  [agent(`${AGENT_FILE}env: { CACHE: $(connectors.cache) }`), /mailer.yaml:7: env.CACHE .*unknown reference/],
])('a wrong file is refused with its line and cause: %#', (files, message) => {
  expect(load(files)).toThrow(message);
});

test('an unknown variant is refused', () => {
  expect(load({}, 'emptydir')).toThrow('mailer has no such variant');
});

test('a drill saved with a byte-order mark and other line ends reads like a clean one', () => {
  const text = `${DRILL}faults:\n  - { fault: timeout, at: mail POST /send }\n`;
  const read = (saved) => ({ ...load(drill(saved))(), home: 0, agent: 0 });
  expect(read(text.replaceAll('\n', '\r'))).toEqual(read(text));
  expect(read(`\uFEFF${text.replaceAll('\n', '\r\n\r\n')}`)).toEqual(read(text));
});

test('a wrong drill exits 2 before anything starts', async () => {
  const root = mailerProject(withFault('{ fault: timeout }'));
  expect((await firebreak(root, ['drill', 'mail'])).code).toBe(2);
  expect(existsSync(join(root, '.firebreak'))).toBe(false);
});

test("what a drill's model says is filled in from the job and from its results", () => {
  const script = [{ call: 'lookup', args: {} }, { say: '$(job.id): $(results.lookup.amount)' }];
  const decide = drillModel(
    (id) => ({ id }),
    () => script,
  );
  const results = [{ tool: 'lookup', value: { amount: 40 }, failed: false }];
  expect(decide({ system: '', user: 'job-7', results })).toEqual({ say: 'job-7: 40' });
});
