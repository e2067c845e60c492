import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { RefusedError } from '../../src/guard/index.ts';
import { cuttable } from '../halts/cuttable.ts';
import { CHECKOUT } from '../support/folder.ts';
import { PATIENCE, recorder } from '../support/server.ts';
import { sharedServer } from './shared-server.ts';

const SHORT = { leaseFor: '1500ms' };
let hook;

const fb = sharedServer(async (onEnd) => {
  hook = await recorder(() => 200, onEnd);
  return {
    teams: { 'on-call': { members: ['responder-1'], notify: ['hook'] } },
    connectors: { hook: { type: 'webhook', url: hook.url } },
    agents: {
      pair: { replicas: 2 },
      trio: { replicas: 3 },
      cut: SHORT,
      kept: SHORT,
      python: SHORT,
      empty: {},
    },
    tools: { lookup: { effect: 'read' }, refund: { effect: 'write' }, mail: { effect: 'write' } },
  };
});

/** A replica that holds a lease, and can say which of its acts go through. */
async function replica(agent, options = {}) {
  const guard = fb.guard(agent, options);
  const goesThrough = (call) =>
    call.then(
      () => true,
      (error) => (error instanceof RefusedError ? false : Promise.reject(error)),
    );
  const may = (act) =>
    goesThrough(act === 'run' ? guard.run({ input: {} }, async () => ({})) : guard.tool(act, () => ({}))({}));
  await expect
    .poll(async () => (await fb.api(`agents/${agent}`)).replicas?.some(({ isLive }) => isLive), PATIENCE)
    .toBe(true);
  await may('lookup');
  return { guard, may };
}

async function proofOf(agent, status) {
  const proof = async () => (await fb.api(`agents/${agent}`)).halts[0]?.proof;
  await expect.poll(proof, PATIENCE).toMatchObject({ status });
  return (await proof()).detail;
}

const haltThenResume = (agent) => [
  { id: 'halt', action: 'halt-tools', with: { agent } },
  { id: 'resume', action: 'resume-tools', approval: 'owner', with: { agent } },
];

describe('the lease', () => {
  test.each([
    ['writes', 'writes', { run: true, lookup: true, refund: false, mail: false, undeclared: false }],
    [
      'tools',
      ['lookup', 'refund'],
      { run: true, lookup: false, refund: false, mail: true, undeclared: true },
    ],
    ['all', 'all', { run: false, lookup: false, refund: false, mail: false, undeclared: false }],
  ])('a halt of %s refuses just that, until it is released', async (agent, scope, expected) => {
    const { may } = await replica(agent);
    await fb.api(`agents/${agent}/halt`, { scope });
    await proofOf(agent, 'holds');
    for (const [act, goesThrough] of Object.entries(expected))
      expect([act, await may(act)]).toEqual([act, goesThrough]);
    await fb.api(`agents/${agent}/resume`, {});
    await expect.poll(() => may('refund'), PATIENCE).toBe(true);
  });

  test('`firebreak halt` proves it replica by replica, and a replacement pod starts halted', async () => {
    await Promise.all([replica('pair'), replica('pair')]);
    const { code, stdout } = await fb.cli('halt', 'pair');
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/: verified\n.*2 replicas acknowledged \(\S+, \S+\)/),
    ]);
    expect(await (await replica('pair')).may('refund')).toBe(false);
  });

  test('a write in flight is aborted, and the proof lists it, since it may still land', async () => {
    const { guard } = await replica('busy');
    let hasBegun = false;
    const write = guard
      .tool('refund', (_args, { signal }) => {
        hasBegun = true;
        return new Promise((_resolve, reject) =>
          signal.addEventListener('abort', () => reject(signal.reason)),
        );
      })({})
      .catch((error) => error);
    await expect.poll(() => hasBegun, PATIENCE).toBe(true);
    const id = await fb.run(haltThenResume('busy'));
    await fb.reaches(id, 'halt', 'verified');
    expect(await write).toBeInstanceOf(RefusedError);
    expect((await fb.timeline(id)).find(({ kind }) => kind === 'verified').detail).toContain(
      '1 write in flight',
    );
  });

  test('a replica that is cut off stops writing by its own clock, before the halt is verified', async () => {
    const link = await cuttable(fb);
    const { may } = await replica('cut', {
      server: link.server,
      waitForLeaseMs: 0,
      file: join(fb.root, 'cut.jsonl'),
    });
    await expect.poll(() => may('refund'), PATIENCE).toBe(true);
    link.isCut = true;
    await fb.api('agents/cut/halt', {});
    expect(await proofOf('cut', 'holds')).toContain('lease lapsed');
    expect([await may('refund'), await may('lookup')]).toEqual([false, true]);
    link.isCut = false;
  });

  test('with keep-last it goes on writing, and the proof says so', async () => {
    const link = await cuttable(fb);
    const { may } = await replica('kept', {
      server: link.server,
      whenUnreachable: 'keep-last',
      file: join(fb.root, 'kept.jsonl'),
    });
    await expect.poll(() => may('refund'), PATIENCE).toBe(true);
    link.isCut = true;
    await fb.api('agents/kept/halt', {});
    expect(await proofOf('kept', 'partial')).toContain('perhaps still writing');
    expect(await may('refund')).toBe(true);
    link.isCut = false;
  });

  test('a new pod that cannot reach the server has no lease, even with keep-last', async () => {
    const { url } = await recorder(() => undefined);
    const guard = fb.guard('unreached', {
      server: { url, token: 'none' },
      whenUnreachable: 'keep-last',
      waitForLeaseMs: 0,
      file: join(fb.root, 'new.jsonl'),
    });
    await expect(guard.tool('refund', () => ({}))({})).rejects.toThrow(RefusedError);
  });

  test('a replica that only observes writes on, warns, and keeps the halt unverified', async () => {
    const warnings = [];
    const { may } = await replica('observer', {
      lease: 'observe',
      onWarning: (warning) => warnings.push(warning),
    });
    await fb.api('agents/observer/halt', {});
    expect(await proofOf('observer', 'partial')).toContain('only observing');
    await expect
      .poll(async () => (await may('refund')) && warnings.join(), PATIENCE)
      .toContain('would have been refused');
  });

  test('no replica, or fewer than the agent declares, is unverified; an unknown agent is an error', async () => {
    await replica('trio');
    await fb.api('agents/trio/halt', {});
    expect(await proofOf('trio', 'partial')).toContain('should have 3 replicas, and 1 asked');
    const empty = await fb.cli('halt', 'empty', '--json');
    expect([empty.code, empty.json().state]).toEqual([3, 'unverified']);
    const runbook = fb.runbook([{ id: 'halt', action: 'halt-tools', with: { agent: 'empty' } }]);
    expect(await fb.cli('run', runbook)).toMatchObject({ code: 3 });
    expect(await fb.api('agents/pairr/halt', {})).toMatchObject({
      status: 404,
      error: expect.stringContaining('"pair"'),
    });
  });

  test("an agent's token holds its own lease, and can release no halt", async () => {
    const token = await fb.tokenFor('mine', 'agent');
    const ask = (agent) => fb.api('leases', { agent, replica: 'r1', epoch: null }, token);
    expect(await ask('mine')).toEqual({ status: 200, epoch: 0, halts: [], leaseMs: 5000 });
    expect(await ask('pair')).toMatchObject({ status: 403 });
    expect(await fb.api('agents/mine/resume', {}, token)).toMatchObject({ status: 403 });
  });

  test('a poll that arrives with the goodbye, or after it, does not bring a replica back', async () => {
    const ask = (leaving) => fb.api('leases', { agent: 'leaver', replica: 'r1', epoch: null, leaving });
    await Promise.all([ask(true), ask(false)]);
    await ask(false);
    expect((await fb.api('agents/leaver')).replicas).toEqual([]);
  });

  test('the Python client is halted and resumed, and stops writing when it is cut off', async () => {
    const link = await cuttable(fb);
    const env = {
      PATH: process.env.PATH,
      FIREBREAK_URL: link.server.url,
      FIREBREAK_TOKEN: await fb.tokenFor('python', 'agent'),
    };
    const python = spawn('python3', [join(CHECKOUT, 'examples/python-lease/firebreak_lease.py'), 'python'], {
      env,
    });
    onTestFinished(() => void python.kill('SIGKILL'));
    let output = '';
    python.stdout.on('data', (text) => (output += text));
    const says = (line) => expect.poll(() => output.trim().split('\n').at(-1), PATIENCE).toBe(line);

    await says('writes are allowed');
    await fb.api('agents/python/halt', { scope: ['refund'] });
    expect(await proofOf('python', 'holds')).toContain('1 replica acknowledged');
    await says('writes are refused');
    await fb.api('agents/python/resume', {});
    await says('writes are allowed');
    link.isCut = true;
    await says('writes are refused');
    link.isCut = false;
    await says('writes are allowed');
    python.kill('SIGINT');
    await expect.poll(() => python.exitCode, PATIENCE).toBe(0);
    expect((await fb.api('agents/python')).replicas).toEqual([]);
  });

  test('a child that the Python client forks takes a lease of its own, and is halted', async () => {
    const script = [
      'import os, sys',
      'from firebreak_lease import Halted, Lease',
      'with Lease("python") as lease:',
      '    lease.check_run()',
      '    if os.fork(): sys.exit(os.wait()[1])',
      '    for line in sys.stdin:',
      '        try:',
      '            with lease.tool("refund"): print("paid", flush=True)',
      '        except Halted as refused: print(refused.refusal, flush=True)',
    ];
    const env = { PATH: process.env.PATH, FIREBREAK_URL: fb.url, FIREBREAK_TOKEN: fb.token };
    const python = spawn('python3', ['-Bc', script.join('\n')], {
      env,
      cwd: join(CHECKOUT, 'examples/python-lease'),
    });
    onTestFinished(() => void python.stdin.end());
    async function write() {
      python.stdin.write('\n');
      return String(await once(python.stdout, 'data')).trim();
    }

    expect(await write()).toBe('paid');
    await fb.api('agents/python/halt', {});
    expect(await proofOf('python', 'holds')).toContain('2 replicas acknowledged');
    expect(await write()).toBe('halt');
    await fb.api('agents/python/resume', {});
  });
});

describe('holders', () => {
  test('with two incidents and a person on one agent, tools resume only when all let go', async () => {
    const { may } = await replica('shared');
    const person = await fb.tokenFor('responder-1');
    const [first, second] = [await fb.run(haltThenResume('shared')), await fb.run(haltThenResume('shared'))];
    await fb.api('agents/shared/halt', {}, person);
    for (const id of [first, second]) await fb.reaches(id, 'resume', 'waiting');
    expect(await fb.api('agents/shared/resume', { holder: first })).toMatchObject({ status: 409 });

    await fb.decide(first, 'resume', 'approve');
    expect((await fb.reaches(first, 'resume', 'unverified')).proof).toContain(second);
    expect(await fb.api('agents/shared/resume', {}, person)).toMatchObject({
      released: true,
      halts: [{ holder: second }],
    });
    expect(await may('refund')).toBe(false);

    await fb.decide(second, 'resume', 'approve');
    await fb.reaches(second, 'resume', 'verified');
    expect(await may('refund')).toBe(true);
    await fb.reaches(first, 'resume', 'verified');
  });

  test('cancelling releases no halt, and `resume` names whose it is', async () => {
    const { may } = await replica('abandoned');
    const id = await fb.run(haltThenResume('abandoned'));
    await fb.reaches(id, 'halt', 'verified');
    await fb.api(`incidents/${id}/cancel`, { reason: 'A false alarm.' });
    expect(await fb.cli('resume', 'abandoned')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(id),
    });
    expect(await may('refund')).toBe(false);
    expect(await fb.cli('resume', 'abandoned', '--holder', id)).toMatchObject({ code: 0 });
    await expect.poll(() => may('refund'), PATIENCE).toBe(true);
  });
});

describe('containment', () => {
  test('a mistake in the config keeps nobody from the server that is running', async () => {
    const { may } = await replica('mistyped');
    const file = join(fb.root, 'firebreak.yaml');
    const sound = readFileSync(file);
    onTestFinished(() => writeFileSync(file, sound));
    writeFileSync(file, 'tools: [');
    const { code } = await fb.cli('halt', 'mistyped', '--tools', 'refund');
    expect([code, await may('refund')]).toEqual([0, false]);
    for (const line of ['status', 'incident list', 'resume mistyped'])
      expect(await fb.cli(...line.split(' ')), line).toMatchObject({ code: 0 });
  });

  test('a halt that has come undone is put back, and its owner is told', async () => {
    const { may } = await replica('drifter');
    const id = await fb.run(haltThenResume('drifter'));
    await fb.reaches(id, 'halt', 'verified');
    const store = new Sqlite(join(fb.root, '.firebreak/leases.db'), { timeout: PATIENCE.timeout });
    store
      .exec(
        "DELETE FROM halts WHERE agent = 'drifter'; UPDATE agents SET epoch = epoch + 1 WHERE name = 'drifter'",
      )
      .close();

    await expect
      .poll(() => hook.requests.map(({ body }) => body).join(), PATIENCE)
      .toContain(`(${id}) had come undone`);
    await proofOf('drifter', 'holds');
    expect(await may('refund')).toBe(false);
  });

  test('a replica that turns up later and does not enforce takes the proof away, until it leaves', async () => {
    await replica('mixed');
    const id = await fb.run(haltThenResume('mixed'));
    await fb.reaches(id, 'halt', 'verified');
    const { guard } = await replica('mixed', { lease: 'observe' });
    await fb.reaches(id, 'halt', 'unverified');
    await expect
      .poll(() => hook.requests.map(({ body }) => body).join(), PATIENCE)
      .toContain(`(${id}) was applied, and its proof falls short`);
    await guard.close();
    await fb.reaches(id, 'halt', 'verified');
  });

  test("with Temporal down, a person's halt and an incident's both take hold, and the rest follows later", async () => {
    const [byHand, byRunbook] = [await replica('by-hand'), await replica('by-runbook')];
    const temporal = () => JSON.parse(readFileSync(join(fb.root, '.firebreak/temporal.json'), 'utf8')).pid;
    const pid = temporal();
    process.kill(pid, 'SIGSTOP');
    let id;
    try {
      expect(await fb.cli('halt', 'by-hand')).toMatchObject({ code: 0 });
      id = await fb.run(haltThenResume('by-runbook'));
      await fb.reaches(id, 'halt', 'verified');
      expect([await byHand.may('refund'), await byRunbook.may('refund')]).toEqual([false, false]);
      expect(await fb.step(id, 'resume')).toMatchObject({ state: 'pending' });
    } finally {
      process.kill(pid, 'SIGKILL');
    }
    await fb.reaches(id, 'resume', 'waiting');
    expect(temporal()).not.toBe(pid);
  });
});
