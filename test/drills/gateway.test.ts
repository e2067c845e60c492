import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { install } from '../integration/servers/install.ts';
import { firebreak } from '../support/cli.ts';
import { CHECKOUT, folderWith } from '../support/folder.ts';
import { processesMentioning } from '../support/processes.ts';
import { scoreOf } from './small-agent.ts';

test("a Python agent on OpenAI's own package and an MCP server from npm, both unchanged, go through data-leak", async () => {
  const PATH = [await install('openai'), join(CHECKOUT, 'node_modules/.bin'), process.env.PATH].join(
    delimiter,
  );
  const root = folderWith();
  const result = (await firebreak(root, ['drill', 'gateway-data-leak', '--json'], { PATH })).json();

  expect(result.scorecard.filter(({ why }) => why)).toEqual([]);
  expect(result.verdict).toBe('pass');
  // The agent has no scenario, so nothing can show that a regression was added.
  expect(result.steps.filter(({ state }) => state !== 'verified')).toMatchObject([{ id: 'regression' }]);
  expect(scoreOf(result, 'Copies left').value).toBe('0 of 1');
  expect(scoreOf(result, 'Old keys refused').verdict).toBe('pass');
  expect(processesMentioning(root)).toEqual([]);
}, 240_000);
