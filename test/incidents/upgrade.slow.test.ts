import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createGuard } from '../../src/guard/index.ts';
import { folderWith } from '../support/folder.ts';
import { PATIENCE, recorder, serve } from '../support/server.ts';
import { temporalClient, temporalOf } from '../support/temporal.ts';
import { linesOf } from './shared-server.ts';

// `released/make.sh` wrote the fixture with commit aeffb0f.
const RELEASED = join(import.meta.dirname, 'released');
const COMMANDS = ['ended', 'approval', 'after-approval', 'failed', 'unknown', 'late-proof', 'cut-off'];

test("a release's open incident goes on from each kind of wait, and no step runs twice", async () => {
  const hook = await recorder();
  const config = readFileSync(join(RELEASED, 'firebreak.yaml'), 'utf8');
  const root = folderWith({
    'firebreak.yaml': config
      .replace('http://127.0.0.1:9', hook.url)
      .replace('ackWithin: 1h', 'members: [responder], ackWithin: 2s'),
  });
  execFileSync('tar', ['-xzf', join(RELEASED, 'state.tar.gz'), '--no-same-owner', '-C', root]);
  const runs = () => Object.fromEntries(COMMANDS.map((name) => [name, linesOf(join(root, name)).length]));
  const before = runs();
  expect(Object.values(before)).toEqual([1, 0, 0, 1, 1, 1, 1]);

  const fb = await serve(root);
  const [{ id }] = (await fb.api('incidents')).incidents;
  const { handle, list } = temporalClient(temporalOf(root).address);
  await expect.poll(async () => (await handle(id).describe()).status.name, PATIENCE).toBe('TERMINATED');

  // The halt still stops a new replica, and is still watched.
  const guard = createGuard({ agent: 'bot', project: root, server: fb, onWarning() {} });
  onTestFinished(() => guard.close());
  await fb.reaches(id, 'halt', 'verified');
  await fb.reaches(id, 'cut-off', 'unknown');
  await expect.poll(() => hook.requests.length, PATIENCE).toBe(2);
  expect(await fb.step(id, 'ended')).toMatchObject({ state: 'verified' });
  expect(runs()).toEqual(before);

  expect(await fb.decide(id, 'unanswered', 'assign', { team: 'slow' })).toMatchObject({ status: 200 });
  await expect.poll(() => fb.step(id, 'unanswered'), PATIENCE).toMatchObject({ escalatedTo: 'on-call' });
  for (const file of ['proof', 'mended']) writeFileSync(join(root, file), '');
  await fb.reaches(id, 'late-proof', 'verified');
  await fb.decide(id, 'approval', 'approve');
  await fb.reaches(id, 'after-approval', 'verified');
  await fb.decide(id, 'failed', 'retry');
  for (const step of ['unanswered', 'untold', 'unknown', 'cut-off']) await fb.decide(id, step, 'done');
  for (const step of ['failed', 'unanswered', 'untold', 'unknown', 'cut-off'])
    await fb.reaches(id, step, 'unverified');

  // These steps ran on another host, so it is a worker that reads their proofs for `close`.
  rmSync(join(root, 'proof'));
  expect(JSON.stringify(await fb.api(`incidents/${id}/close`, {}))).toContain(
    'late-proof (on-call) is failed',
  );
  writeFileSync(join(root, 'proof'), '');
  await fb.reaches(id, 'late-proof', 'verified');
  expect(await fb.api(`incidents/${id}/close`, {})).toMatchObject({ state: 'closed' });
  expect(runs()).toEqual({ ...before, approval: 1, 'after-approval': 1, failed: 2 });
  await expect.poll(() => list("ExecutionStatus = 'Running'"), PATIENCE).toEqual([]);
});
