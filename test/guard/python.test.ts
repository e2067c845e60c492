import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { thisProcess } from '../../src/pods/pid-space.ts';
import { CHECKOUT } from '../support/folder.ts';
import { leaseDesk } from './desk.ts';

// Each line of input is one step. The agent's clock moves only when a step moves it.
const AGENT = `
import sys, time
time.monotonic = lambda: now
now = 0
from firebreak_lease import Halted, Lease
lease = Lease("bot")
def refund(**options):
    with lease.tool("refund", **options):
        return "paid"
def run(version):
    with lease.run(version):
        return "ran"
for step in sys.stdin:
    try:
        print(eval(step), flush=True)
    except Halted as error:
        print(error.refusal, flush=True)
`;

test('the Python client waits for a lease, stops at a halt, reports a canary, and ends with its goodbye', async () => {
  const desk = await leaseDesk();
  const python = spawn('python3', ['-B', '-c', AGENT], {
    cwd: join(CHECKOUT, 'examples/python-lease'),
    env: { PATH: process.env.PATH, FIREBREAK_URL: desk.url, FIREBREAK_TOKEN: 'token' },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  onTestFinished(() => void python.kill('SIGKILL'));
  const lines = createInterface(python.stdout)[Symbol.asyncIterator]();
  async function step(code) {
    python.stdin.write(`${code}\n`);
    return (await lines.next()).value;
  }
  async function lapse() {
    await step('(now := now + 100)');
    await desk.grant();
  }

  const { process: seen, urgent } = await desk.grant();
  expect([seen?.space, urgent]).toEqual([thisProcess()?.space, false]);
  expect([await step('refund()'), await step('run("2")'), await step('run("1")')]).toEqual([
    'paid',
    'ran',
    'ran',
  ]);
  expect(await desk.grant()).toMatchObject({ promptVersion: '1', promptVersions: ['1', '2'] });

  await lapse();
  expect(await desk.poll()).toMatchObject({ urgent: true });
  expect(await desk.poll()).not.toHaveProperty('promptVersions');
  expect(await step('refund(wait_seconds=0)')).toBe('no-lease');
  const waited = step('refund()');
  await desk.grant();
  expect(await waited).toBe('paid');

  await lapse();
  const halted = step('refund(wait_seconds=3600)');
  await desk.grant({ epoch: 1, halts: ['writes'] });
  expect(await halted).toBe('halt');

  await step('lease.close()');
  expect(desk.requests.at(-1)).toMatchObject({ leaving: true, writesInFlight: 0 });
  expect(await step('run("1")')).toBe('no-lease');
});
