import { join } from 'node:path';
import { expect, test } from 'vitest';
import { firebreak } from '../support/cli.ts';
import { folderWith } from '../support/folder.ts';
import { EXPECTED, SAMPLES } from './folder.ts';

const FILE = 'judge/pandalm-gpt-3.5.csv';

test("GPT-3.5's agreement with PandaLM's annotators is the known figure", async () => {
  const { items, agreement, kappa, slices, judgeLabelsNoPersonUsed } = EXPECTED[FILE];
  const result = (
    await firebreak(folderWith(), ['dataset', 'calibrate', join(SAMPLES, FILE), '--json'])
  ).json();
  expect(result).toMatchObject({
    items,
    agreement: expect.closeTo(agreement, 4),
    kappa: expect.closeTo(kappa, 4),
    unparseable: judgeLabelsNoPersonUsed,
  });
  expect(result.slices).toHaveLength(slices);
});
