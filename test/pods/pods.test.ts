import { expect, onTestFinished, test, vi } from 'vitest';
import { startChild } from '../../src/pods/child.ts';
import { SharedSandbox } from '../../src/pods/sandbox/shared-sandbox.ts';
import { Supervisor } from '../../src/pods/supervisor.ts';
import { folderWith } from '../support/folder.ts';
import { stillRunning } from '../support/processes.ts';
import { PATIENCE } from '../support/server.ts';

const env = { PATH: process.env.PATH };

test.each([
  [['sh', '-c', 'exit 3'], { kind: 'exited', code: 3 }],
  [['sh', '-c', 'kill -9 $$'], { kind: 'killed' }],
  [['./not-there'], { kind: 'not-started', reason: 'ENOENT' }],
])('%j ends as %j, though its limit is longer than a timer holds', async (argv, exit) => {
  expect(await startChild(argv, { timeoutMs: 2 ** 32, onOutput() {} }).ended).toEqual(exit);
});

test('a frozen process does not run out of time until it is thawed', async () => {
  const child = startChild(['sleep', '600'], { timeoutMs: 20 });
  child.freeze();
  expect(await startChild(['sleep', '600'], { timeoutMs: 100 }).ended).toEqual({ kind: 'timed-out' });
  expect(stillRunning([child.pid])).toEqual([child.pid]);
  child.thaw();
  expect(await child.ended).toEqual({ kind: 'timed-out' });
});

test.runIf(process.platform === 'linux')("a pod's children end with it, a daemon among them", async () => {
  let printed = '';
  const script = `sleep 600 & echo $!; setsid sh -c 'echo $$; exec sleep 600' & wait`;
  const sandbox = new SharedSandbox();
  sandbox.start({
    argv: ['sh', '-c', script],
    cwd: folderWith(),
    env,
    onOutput: (text) => (printed += text),
  });
  const pids = () => printed.split('\n').filter(Boolean).map(Number);
  await expect.poll(() => stillRunning(pids()), PATIENCE).toHaveLength(2);
  await sandbox.wipe();
  await expect.poll(() => stillRunning(pids()), PATIENCE).toEqual([]);
});

test('a supervisor starts another process after each kill, and none after it is stopped', async () => {
  const start = vi.fn(() => startChild(['sleep', '600']));
  const onExit = vi.fn();
  const supervisor = new Supervisor(start, { afterMs: 0, onExit });
  onTestFinished(() => supervisor.stop());
  supervisor.child.kill();
  await expect.poll(() => start.mock.calls, PATIENCE).toHaveLength(2);
  await supervisor.stop();
  await supervisor.done;
  expect(onExit.mock.calls).toEqual([[{ kind: 'killed' }, 1]]);
  expect(start).toHaveBeenCalledTimes(2);
  expect(stillRunning(start.mock.results.map(({ value }) => value.pid))).toEqual([]);
});

test('a supervisor gives up when its policy throws', async () => {
  const onExit = (_exit, starts) => {
    if (starts === 3) throw new Error('Three false starts.');
  };
  const start = vi.fn(() => startChild(['false']));
  await expect(new Supervisor(start, { afterMs: 0, onExit }).done).rejects.toThrow('Three false starts.');
  expect(start).toHaveBeenCalledTimes(3);
});
