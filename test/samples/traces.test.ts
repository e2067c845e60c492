import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { firebreak } from '../support/cli.ts';
import { filesHolding, folderWith, readJsonLines } from '../support/folder.ts';
import { EXPECTED, SAMPLES } from './folder.ts';

const FILES = Object.keys(EXPECTED).filter((file) => 'traces' in EXPECTED[file]);

test.each(FILES)(
  '%s gives its counts under the policy drafted from it, and nothing private is written',
  async (file) => {
    const { traces, toolCalls, tools, failedCalls = expect.any(Number), mustNotBeStored } = EXPECTED[file];
    const root = folderWith();
    const draft = await firebreak(root, ['policy', 'suggest', join(SAMPLES, file)]);
    writeFileSync(join(root, 'firebreak.yaml'), draft.stdout);

    const imported = await firebreak(root, ['traces', 'import', join(SAMPLES, file), '--json']);
    expect(imported.json()).toMatchObject({
      traces,
      toolCalls,
      failedCalls,
      badLineCount: 0,
      undeclaredCalls: 0,
      droppedFields: 0,
    });

    await firebreak(root, ['traces', 'export', '--output', 'events.jsonl']);
    const counts = {};
    for (const { kind, name } of readJsonLines(join(root, 'events.jsonl')))
      if (kind === 'tool') counts[name] = (counts[name] ?? 0) + 1;
    expect(counts).toEqual(tools);

    const diagnosis = await firebreak(root, ['traces', 'diagnose', '--json']);
    expect(diagnosis.json().traces).toBe(traces);
    writeFileSync(join(root, 'diagnosis.json'), diagnosis.stdout);
    expect(filesHolding(root, mustNotBeStored)).toEqual([]);
  },
);
