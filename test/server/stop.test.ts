import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { folderWith } from '../support/folder.ts';
import { descendantsOf, stillRunning } from '../support/processes.ts';
import { PATIENCE, serve, startWorker } from '../support/server.ts';

const RUNBOOK = `
name: slow
steps:
  - { id: wait, owner: on-call, action: command, approval: none, with: { run: [./slow.sh] } }
`;

test('SIGTERM stops a worker in mid-step, then a server, with exit 0 and nothing left behind', async () => {
  const root = folderWith({
    'firebreak.yaml': 'teams: { on-call: { members: [] } }',
    'runbooks/slow.yaml': RUNBOOK,
    'slow.sh': '#!/bin/sh\nsleep 600 &\ntouch started\nwait\n',
  });
  const server = await serve(root, ['--no-worker']);
  const worker = await startWorker(root);
  await server.open('slow');
  await vi.waitUntil(() => existsSync(join(root, 'started')), PATIENCE);

  for (const { child, ended } of [worker, server]) {
    const children = descendantsOf(child.pid);
    expect(children).not.toEqual([]);
    child.kill('SIGTERM');
    expect((await ended).code).toBe(0);
    await expect.poll(() => stillRunning(children), PATIENCE).toEqual([]);
  }
  expect(existsSync(join(root, '.firebreak/server.json'))).toBe(false);
});
