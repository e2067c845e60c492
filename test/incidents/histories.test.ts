import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { CHECKOUT, readJsonLines } from '../support/folder.ts';

// An open incident replays its history on the new code after an upgrade. A change that fails here needs
// Temporal's `patched`, and then a new history beside the old ones:
//   FIREBREAK_RECORD_HISTORY=NAME npx vitest run test/incidents/restarts
const FOLDER = join(import.meta.dirname, 'histories');
const FILES = readdirSync(FOLDER);
const code = readFileSync(join(CHECKOUT, 'dist/workflows/bundle.js'), 'utf8');

Runtime.install({
  logger: new DefaultLogger('ERROR', () => {}),
  telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
});

const replay = (file, bundle) =>
  Worker.runReplayHistory(
    { workflowBundle: { code: bundle } },
    { events: readJsonLines(join(FOLDER, file)) },
  );

test.each(FILES)('the workflow replays %s', async (file) => {
  await expect(replay(file, code)).resolves.toBeUndefined();
});

test('a workflow that would strand an open incident is caught', async () => {
  const changed = code.replace('task.dueInMs > 0', 'task.dueInMs < 0');
  expect(changed).not.toBe(code);
  await expect(replay(FILES[0], changed)).rejects.toThrow(/nondeterminism/i);
});
