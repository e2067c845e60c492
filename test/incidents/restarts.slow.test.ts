import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { startFirebreak } from '../support/cli.ts';
import { filesHolding, folderWith } from '../support/folder.ts';
import { processesMentioning } from '../support/processes.ts';
import { PATIENCE, recorder, serve } from '../support/server.ts';
import { temporalClient, temporalOf } from '../support/temporal.ts';
import { linesOf, shell, untilExists } from './shared-server.ts';

const runbookOf = (steps, rest = {}) =>
  stringify({ name: 'mine', ...rest, steps: steps.map((step) => ({ owner: 'on-call', ...step })) });
const workflowOf = (root, id) => temporalClient(temporalOf(root).address).handle(id);
const historyOf = async (workflow) => historyToJSON(await workflow.fetchHistory());

/** Keeps a finished workflow's history for `histories.test.ts`, when FIREBREAK_RECORD_HISTORY gives it a name. */
async function recordHistory(workflow, kind) {
  await workflow.result();
  const name = process.env.FIREBREAK_RECORD_HISTORY;
  if (!name) return;
  const { events } = JSON.parse(await historyOf(workflow), (_key, value) =>
    typeof value === 'string' ? value.replace(/^\d+@.*/, 'worker') : value,
  );
  writeFileSync(
    join(import.meta.dirname, 'histories', `${name}-${kind}.jsonl`),
    events.map((event) => `${JSON.stringify(event)}\n`).join(''),
  );
}

test('SIGKILL of serve loses no incident, approval or timer, repeats no command, and leaves Temporal nothing private', async () => {
  const PRIVATE = ['input-4711', 'label-4711', 'reason-4711', 'output-4711', 'guidance-4711', 'exited 3'];
  const hook = await recorder();
  const root = folderWith({
    'firebreak.yaml': stringify({
      teams: { 'on-call': {}, slow: { ackWithin: '2s', notify: ['hook'] } },
      connectors: { hook: { type: 'webhook', url: hook.url } },
    }),
    'runbooks/mine.yaml': runbookOf(
      [
        shell('blind', `echo ran >> blind; ${untilExists('go')}`),
        shell('checked', `echo ran >> checked; ${untilExists('go')}; touch proof`, {
          needs: [],
          verify: 'test -e proof',
        }),
        shell('approved', 'echo ran >> approved', {
          needs: [],
          approval: 'owner',
          verify: 'test -e approved',
        }),
        shell('failing', 'echo output-4711; exit 3', { needs: [] }),
        { id: 'first', action: 'manual', needs: [] },
        { id: 'unanswered', action: 'manual', owner: 'slow', guidance: 'guidance-4711' },
      ],
      {
        inputs: { subject: null },
        triggers: [{ alert: { alertname: 'Leak' }, inputs: { subject: '$(labels.subject)' } }],
      },
    ),
  });
  onTestFinished(() => writeFileSync(join(root, 'go'), ''));
  const runs = (step) => linesOf(join(root, step)).length;
  const alert = (subject) => ({
    alerts: [
      { status: 'firing', labels: { alertname: 'Leak', subject, pod: 'label-4711' }, startsAt: subject },
    ],
  });

  const first = await serve(root);
  const [{ id }] = (await first.api('/hooks/alertmanager', alert('input-4711'))).incidents;
  await expect.poll(() => [runs('blind'), runs('checked')], PATIENCE).toEqual([1, 1]);
  await first.reaches(id, 'failing', 'failed');
  await first.reaches(id, 'approved', 'waiting');
  await first.reaches(id, 'first', 'waiting');
  await first.decide(id, 'first', 'done');
  const unanswered = workflowOf(root, `${id}/mine/unanswered`);
  await expect.poll(() => historyOf(unanswered), PATIENCE).toContain('TIMER_STARTED');

  // With Temporal frozen, the approval is in the store alone when the server dies.
  const leftBehind = temporalOf(root).pid;
  process.kill(leftBehind, 'SIGSTOP');
  expect(await first.decide(id, 'approved', 'approve', { reason: 'reason-4711' })).toMatchObject({
    status: 200,
  });
  first.child.kill('SIGKILL');
  await first.ended;

  const second = await serve(root);
  expect(temporalOf(root).pid).not.toBe(leftBehind);
  expect(processesMentioning(join(root, '.firebreak/temporal.db'))).toHaveLength(1);
  expect((await second.api('/hooks/alertmanager', alert('input-4711'))).incidents).toEqual([
    { id, outcome: 'duplicate' },
  ]);
  await second.reaches(id, 'approved', 'verified');
  expect((await second.reaches(id, 'blind', 'unknown')).proof).toContain('left it running');
  const reminders = () => hook.requests.filter(({ body }) => body.includes('no answer from slow')).length;
  await expect.poll(reminders, PATIENCE).toBeGreaterThan(reminders());
  writeFileSync(join(root, 'go'), '');
  await second.reaches(id, 'checked', 'verified');

  await second.decide(id, 'blind', 'done');
  await second.reaches(id, 'blind', 'unverified');
  for (const step of ['failing', 'unanswered']) await second.decide(id, step, 'skip');
  expect(await second.api(`incidents/${id}/close`, {})).toMatchObject({ state: 'closed' });
  expect(['blind', 'checked', 'approved'].map(runs)).toEqual([1, 1, 1]);

  await recordHistory(workflowOf(root, `${id}/mine`), 'incident');
  for (const step of ['approved', 'blind', 'unanswered'])
    await recordHistory(workflowOf(root, `${id}/mine/${step}`), step);
  second.child.kill('SIGINT');
  const logs = (await second.ended).stderr + (await first.ended).stderr;
  expect(processesMentioning(root)).toEqual([]);
  const temporalFilesHolding = (needles) =>
    filesHolding(join(root, '.firebreak'), needles).filter((file) => file.includes('temporal.db'));
  expect(temporalFilesHolding(['unanswered'])).not.toEqual([]);
  expect(temporalFilesHolding(PRIVATE)).toEqual([]);
  expect(logs).not.toContain('4711');
});

test('Ctrl-C of a run that started its own server leaves no child, and the incident open', async () => {
  const root = folderWith({
    'linger.sh':
      '#!/bin/sh\nif [ $# = 0 ]; then "$PWD/linger.sh" child & fi\necho up >> began\nwhile :; do sleep 1; done\n',
    'runbooks/mine.yaml': runbookOf([shell('a', 'exec "$PWD/linger.sh"')]),
  });
  const run = startFirebreak(root, ['run', 'mine', '--json']);
  await expect.poll(() => linesOf(join(root, 'began')), PATIENCE).toHaveLength(2);
  expect(processesMentioning(root)).toHaveLength(3);
  run.child.kill('SIGINT');
  const ended = await run.ended;
  expect([ended.code, ended.json().state]).toEqual([130, 'open']);
  await expect.poll(() => processesMentioning(root), PATIENCE).toEqual([]);
});
