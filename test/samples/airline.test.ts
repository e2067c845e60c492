import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { firebreak } from '../support/cli.ts';
import { CHECKOUT, filesHolding, folderWith } from '../support/folder.ts';
import { EXPECTED, SAMPLES } from './folder.ts';

const FILE = 'transcripts/airline-gpt-4o.jsonl';

test('the trip that GPT-4o booked three times is found, and nothing private is stored', async () => {
  const { traces, toolCalls, failedCalls, writeCalls, mustNotBeStored } = EXPECTED[FILE];
  const root = folderWith({
    'firebreak.yaml': readFileSync(join(CHECKOUT, 'examples/airline/firebreak.yaml'), 'utf8'),
  });
  const imported = await firebreak(root, ['traces', 'import', join(SAMPLES, FILE), '--json']);
  expect(imported.json()).toMatchObject({ traces, toolCalls, failedCalls });
  const { repeatedWrites } = (await firebreak(root, ['traces', 'diagnose', '--json'])).json();
  expect(repeatedWrites).toEqual([
    { tool: 'book_reservation', count: 3, repeat: 'certain', traces: [expect.any(String)] },
  ]);
  const events = (await firebreak(root, ['traces', 'export', '--json'])).json();
  expect(events.filter(({ effect }) => effect === 'write')).toHaveLength(writeCalls);
  expect(filesHolding(join(root, '.firebreak'), mustNotBeStored)).toEqual([]);
});
