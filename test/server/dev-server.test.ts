import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Connection } from '@temporalio/client';
import { expect, onTestFinished, test } from 'vitest';
import { loadProject } from '../../src/config/project.ts';
import { findTemporal } from '../../src/server/temporal/binary.ts';
import { startDevServer } from '../../src/server/temporal/dev-server.ts';
import { folderWith } from '../support/folder.ts';

/** Starts the real Temporal through a script that ends at once, so many times. */
async function startFailing(times: number) {
  const real = await findTemporal(loadProject(), () => {});
  const script = `#!/bin/sh\necho >> "$0.starts"\n[ $(wc -l < "$0.starts") -gt ${times} ] && exec "${real}" "$@"\n`;
  const root = folderWith({ temporal: script });
  const starts = () => readFileSync(join(root, 'temporal.starts'), 'utf8').length;
  return { starts, starting: startDevServer(loadProject(root), join(root, 'temporal'), console) };
}

test('a Temporal that ends as it starts is started again', async () => {
  const { starts, starting } = await startFailing(2);
  const server = await starting;
  onTestFinished(() => server.stop());
  const connection = await Connection.connect({ address: server.address });
  const { namespaceInfo } = await connection.workflowService.describeNamespace({ namespace: 'default' });
  await connection.close();
  expect([starts(), namespaceInfo.name]).toEqual([3, 'default']);
});

test('one that always does is given up, with the command that shows why', async () => {
  const { starts, starting } = await startFailing(100);
  await expect(starting).rejects.toThrow(/To see why, run: .*temporal server start-dev --db-filename /);
  expect(starts()).toBe(3);
});
