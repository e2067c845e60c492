import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { RefusedError } from '../../src/guard/index.ts';
import { sharedServer } from '../incidents/shared-server.ts';
import { CHECKOUT } from '../support/folder.ts';
import { PATIENCE } from '../support/server.ts';
import { cuttable } from './cuttable.ts';

const fb = sharedServer(() => ({
  teams: { 'on-call': { members: ['responder-1'] } },
  agents: { cut: { leaseFor: '1500ms' } },
  tools: { lookup: { effect: 'read' }, refund: { effect: 'write' } },
}));

/** Starts a real guard, and gives a way to try which of its acts go through. */
async function acts(agent, options = {}) {
  const guard = fb.guard(agent, options);
  const tries = {
    run: () => guard.run({ input: {} }, async () => ({})),
    lookup: () => guard.tool('lookup', () => ({}))({}),
    refund: () => guard.tool('refund', () => ({}))({}),
  };
  async function allowed() {
    const names = [];
    for (const [name, attempt] of Object.entries(tries))
      await attempt().then(
        () => names.push(name),
        (error) => expect(error).toBeInstanceOf(RefusedError),
      );
    return names.join(' ');
  }
  await expect.poll(allowed, PATIENCE).toBe('run lookup refund');
  return allowed;
}

test('a second halt lets nothing start again, and `resume --tools` lets go of just that', async () => {
  const allowed = await acts('scoped');
  await fb.cli('halt', 'scoped');
  expect(await fb.cli('halt', 'scoped', '--tools', 'lookup')).toMatchObject({ code: 0 });
  expect(await allowed()).toBe('run');
  expect((await fb.cli('resume', 'scoped', '--tools', 'lookup')).stdout).toContain('(every write)');
  await expect.poll(allowed, PATIENCE).toBe('run lookup');

  const mistyped = await fb.cli('halt', 'scoped', '--tools', 'lokup');
  expect(mistyped).toMatchObject({ code: 3, stdout: expect.stringContaining('Did you mean "lookup"?') });
  expect(await allowed()).toBe('run lookup');
});

test("an incident's halts of a tool and of writes do not add up to whole runs", async () => {
  const allowed = await acts('stepped');
  const id = await fb.run([
    { id: 'tool', action: 'halt-tools', with: { agent: 'stepped', tools: ['refund'] } },
    { id: 'writes', action: 'halt-tools', needs: ['tool'], with: { agent: 'stepped' } },
  ]);
  await fb.reaches(id, 'writes', 'verified');
  expect(await allowed()).toBe('run lookup');
});

test('a replica that is cut off runs on under `--scope all`, which is unverified until it answers', async () => {
  const link = await cuttable(fb);
  const allowed = await acts('cut', {
    server: link.server,
    waitForLeaseMs: 0,
    file: join(fb.root, 'cut.jsonl'),
  });
  link.isCut = true;
  const halt = await fb.cli('halt', 'cut', '--scope', 'all');
  expect(halt).toMatchObject({ code: 3, stdout: expect.stringContaining('perhaps still running') });
  expect(await allowed()).toBe('run lookup');
  link.isCut = false;
  await expect.poll(async () => (await fb.api('agents/cut')).halts[0].proof.status, PATIENCE).toBe('holds');
  expect(await allowed()).toBe('');
});

test('`replica gone` settles a silent replica, on the word of whoever says so', async () => {
  await fb.api('agents/cut/resume', {});
  await fb.api('leases', { agent: 'cut', replica: 'lost-1', epoch: null });
  await acts('cut');
  expect(await fb.cli('halt', 'cut', '--scope', 'all')).toMatchObject({ code: 3 });
  expect((await fb.cli('status')).stdout).toContain('not known to be gone: lost-1');
  const { stdout } = await fb.cli('replica', 'gone', 'cut', '--silent', '--reason', 'Its node burnt.');
  expect(stdout).toMatch(/: verified\n.*gone, as stated by local-admin \(lost-1\)/);
});

test("a replica that is killed on the server's own machine needs nobody's word", async () => {
  const env = { PATH: process.env.PATH, FIREBREAK_URL: fb.url, FIREBREAK_TOKEN: fb.token };
  const python = spawn('python3', [join(CHECKOUT, 'examples/python-lease/firebreak_lease.py'), 'killed'], {
    env,
  });
  onTestFinished(() => void python.kill('SIGKILL'));
  await expect.poll(async () => (await fb.api('agents/killed')).replicas?.length, PATIENCE).toBe(1);
  await acts('killed');
  python.kill('SIGKILL');
  await once(python, 'exit');
  expect(await fb.cli('halt', 'killed', '--scope', 'all')).toMatchObject({ code: 0 });
});
