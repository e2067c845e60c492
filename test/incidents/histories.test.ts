import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { CHECKOUT, readJsonLines } from '../support/folder.ts';

// An open incident replays its history on the new code after an upgrade. A change that fails here takes the next
// task queue in workflows/names.ts, and then these histories are recorded anew:
//   FIREBREAK_RECORD_HISTORY=restart npx vitest run --project slow test/incidents/restarts
const FOLDER = join(import.meta.dirname, 'histories');
const FILES = readdirSync(FOLDER);
const code = readFileSync(join(CHECKOUT, 'dist/workflows/bundle.js'), 'utf8');

Runtime.install({
  logger: new DefaultLogger('ERROR', () => {}),
  telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
});

function replay(file, bundle) {
  const events = readJsonLines(join(FOLDER, file));
  const { workflowId } = events[0].workflowExecutionStartedEventAttributes;
  return Worker.runReplayHistory({ workflowBundle: { code: bundle } }, { events }, workflowId);
}

test.each(FILES)('the workflow replays %s', async (file) => {
  await expect(replay(file, code)).resolves.toBeUndefined();
});

test('a workflow that would strand an open incident is caught', async () => {
  const changed = code.replace('step.awaits.length === 0', 'step.awaits.length > 0');
  expect(changed).not.toBe(code);
  await expect(replay('restart-incident.jsonl', changed)).rejects.toThrow(/nondeterminism/i);
});
