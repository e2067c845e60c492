import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { firebreak, startNode } from '../support/cli.ts';
import { CHECKOUT, folderWith } from '../support/folder.ts';
import { blockWith, read } from './blocks.ts';

const example = (language, text) => blockWith('testing-your-agent', language, text);

test('the first command prints what the guide shows', async () => {
  const [command, ...shown] = example('console', '$ firebreak').split('\n');
  const { stdout } = await firebreak(folderWith(), command.split(' ').slice(2));
  const story = (text) => text.replaceAll(/\(\d+ runs, .*?\)|(Time|Isolation): .*/g, '').trim();
  expect(story(stdout)).toBe(story(shown.join('\n')));
});

test('the YAML scenario finds the repeat in a Python agent', async () => {
  const root = folderWith({
    'scenarios/refund.yaml': example('yaml', 'name: refund'),
    'scenarios/agent.py': read('examples/refund-script/agent.py'),
  });
  expect(await firebreak(root, ['explore'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('refund: no-repeated-write'),
  });
});

test('the scenario module, and one of MSW handlers, each find a repeat under Vitest', async () => {
  const refundTwice = (url) => `
    const refund = () => fetch(${url} + '/refunds', {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ order_id: 'o-1' }),
    });
    await refund().catch(refund);`;
  const root = folderWith({
    'package.json': '{ "type": "module" }',
    'scenarios/ticket.scenario.ts': example('ts', 'export default'),
    'src/agent.ts': `export async function handleTicket() { ${refundTwice('process.env.PAYMENTS_URL')} }`,
    'agent.test.ts': `${example('ts', 'testScenario')}
      import { defineScenario, fromHandlers } from 'firebreak';
      import { http, HttpResponse } from 'msw';
      const handlers = ['refunds', 'search'].map((path) =>
        http.post('https://payments.example/' + path, () => HttpResponse.json({})));
      testScenario(defineScenario({
        name: 'handlers',
        ${example('ts', 'fromHandlers')}
        async agent() { ${refundTwice("'https://payments.example'")} },
      }));`,
  });
  for (const name of ['vitest', 'msw'])
    symlinkSync(join(CHECKOUT, 'node_modules', name), join(root, 'node_modules', name));
  const { json } = await startNode(root, ['node_modules/vitest/vitest.mjs', 'run', '--reporter=json']).ended;
  const finding = { failureMessages: [expect.stringContaining('committed again')] };
  expect(json().testResults[0].assertionResults).toMatchObject([finding, finding]);
});
