import { getEventListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { applyStep } from '../../src/incidents/steps/apply.ts';
import { planStep } from '../../src/incidents/steps/plan.ts';
import { StepRecord } from '../../src/incidents/steps/step-record.ts';
import { openApp, projectWith } from '../store/app.ts';
import { advanceStep } from '../support/steps.ts';
import { shell } from './shared-server.ts';

/** A step that has been applied once, and whose proof has not been read. */
async function afterAttempt(step: object, signal = new AbortController().signal) {
  const runbook = { name: 'book', steps: [{ owner: 'on-call', ...step }] };
  const root = projectWith({}, undefined, { 'runbooks/book.yaml': JSON.stringify(runbook) });
  const { api, services } = await openApp({}, undefined, root);
  const { id } = await api('POST incidents', { runbook: 'book' });
  const record = await StepRecord.read(services, { incident: id, step: 'a' });
  await planStep(record, true);
  await applyStep(record, { signal });
  return { root, view: () => api(`GET incidents/${id}`), advance: () => advanceStep(services, id, 'a') };
}

test('a step is failed from the moment that its error shows', async () => {
  const { view, advance } = await afterAttempt(shell('a', 'exit 3'));
  expect((await view()).steps).toMatchObject([
    { state: 'failed', proof: expect.stringContaining('exited 3') },
  ]);
  await advance();
  expect((await view()).timeline.filter(({ kind }) => kind === 'failed')).toHaveLength(1);
});

test("a step that runs on after a lost attempt does not give that attempt's error as its own", async () => {
  const { view, advance } = await afterAttempt(shell('a', 'kill -9 $$'));
  expect((await view()).steps).toMatchObject([
    { state: 'running', proof: 'Finding out what came of attempt 1: sh was killed by a signal.' },
  ]);
  await advance();
  expect((await view()).steps).toMatchObject([
    { state: 'unknown', proof: expect.stringMatching(/^sh was killed by a signal\./) },
  ]);
});

test('a command that has ended no longer listens for a cancellation', async () => {
  const { signal } = new AbortController();
  await afterAttempt(shell('a', 'true'), signal);
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});

test('a command that is cancelled before it starts does nothing', async () => {
  const { root } = await afterAttempt(shell('a', 'touch ran'), AbortSignal.abort());
  expect(existsSync(join(root, 'ran'))).toBe(false);
});
