import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startFirebreak } from '../support/cli.ts';
import { PATIENCE, recorder } from '../support/server.ts';
import { sharedServer, shell, untilExists } from './shared-server.ts';

const fb = sharedServer(() => ({}));

describe('steps', () => {
  test('independent steps run together, and a step waits for all that it needs', async () => {
    const id = await fb.run([
      shell('left', `touch left; ${untilExists('right')}; echo left >> order`),
      shell('right', `touch right; ${untilExists('left')}; echo right >> order`, { needs: [] }),
      shell('last', 'echo last >> order', { needs: ['left', 'right'], verify: 'grep last order' }),
    ]);
    await fb.reaches(id, 'last', 'verified');
    expect(fb.lines('order')).toEqual([expect.any(String), expect.any(String), 'last']);
    expect(await fb.step(id, 'left')).toMatchObject({ state: 'unverified' });
  });

  test('a failed step holds back what follows until its owner retries it', async () => {
    const id = await fb.run([shell('a', 'echo try >> tries; test -e mended'), shell('b', 'true')]);
    expect((await fb.reaches(id, 'a', 'failed')).proof).toContain('exited 1');
    expect(await fb.step(id, 'b')).toMatchObject({ state: 'pending', awaits: ['a'] });
    fb.touch('mended');
    await fb.decide(id, 'a', 'retry');
    await fb.reaches(id, 'b', 'unverified');
    expect(fb.lines('tries')).toHaveLength(2);
  });

  test('exit 0 is not the proof: a refuted step fails, and late proof verifies it with no second run', async () => {
    const id = await fb.run([shell('a', 'echo ran >> late-runs', { verify: 'test -e late-proof' })]);
    await fb.reaches(id, 'a', 'failed');
    fb.touch('late-proof');
    await fb.reaches(id, 'a', 'verified');
    expect(fb.lines('late-runs')).toHaveLength(1);
  });

  test('a command that times out is unknown, and a retry verifies before it runs again', async () => {
    const id = await fb.run([
      shell('a', 'echo ran >> slow-runs; sleep 600', { timeout: '1s', verify: 'test -e slow-proof' }),
    ]);
    expect((await fb.reaches(id, 'a', 'unknown')).proof).toContain('not run again unasked');
    fb.touch('slow-proof');
    await fb.decide(id, 'a', 'retry');
    await fb.reaches(id, 'a', 'verified');
    expect(fb.lines('slow-runs')).toHaveLength(1);
  });

  test('a request that times out while the service still works on it is unknown, and is sent once', async () => {
    let isDone = false;
    const service = await recorder(({ method }) =>
      method === 'GET' ? (isDone ? 200 : 404) : new Promise(() => {}),
    );
    const id = await fb.run([
      { id: 'a', action: 'http', timeout: '1s', with: { url: service.url, verify: { url: service.url } } },
    ]);
    await fb.reaches(id, 'a', 'unknown');
    isDone = true;
    await fb.reaches(id, 'a', 'verified');
    expect(service.requests.filter(({ method }) => method === 'POST')).toHaveLength(1);
  });

  test('an idempotent request whose reply is lost is sent again under the same key', async () => {
    const service = await recorder(() => (service.requests.length > 1 ? 200 : undefined));
    const id = await fb.run([{ id: 'a', action: 'http', with: { url: service.url, idempotent: true } }]);
    await fb.reaches(id, 'a', 'unverified');
    expect(service.requests.map(({ headers }) => headers['idempotency-key'])).toEqual([`${id}.a`, `${id}.a`]);
  });

  test('an input stays one argument, one part of an address and one JSON string', async () => {
    const text = `a b"; touch injected; $(incident.id) /../?x=1&y`;
    const service = await recorder();
    const steps = [
      {
        id: 'a',
        action: 'command',
        with: { run: ['sh', '-c', 'echo "$1" > argument', 'sh', '$(inputs.text)'] },
      },
      {
        id: 'b',
        action: 'http',
        with: { url: `${service.url}/q/$(inputs.text)`, body: { text: '$(inputs.text)' } },
      },
    ];
    await fb.reaches(
      await fb.open(fb.runbook(steps, { inputs: { text: null } }), { text }),
      'b',
      'unverified',
    );
    expect(fb.lines('argument')).toEqual([text]);
    expect(service.requests).toMatchObject([
      { path: `/q/${encodeURIComponent(text)}`, body: JSON.stringify({ text }) },
    ]);
  });

  test('skipping a step early lets nothing overtake the steps before it', async () => {
    const id = await fb.run([
      { id: 'a', action: 'manual' },
      { id: 'b', action: 'manual' },
      shell('c', 'true'),
      { id: 'aside', action: 'manual', needs: [] },
    ]);
    await fb.reaches(id, 'aside', 'waiting');
    await fb.decide(id, 'b', 'skip');
    await fb.decide(id, 'aside', 'done');
    await fb.reaches(id, 'aside', 'unverified');
    expect(await fb.step(id, 'c')).toMatchObject({ state: 'pending', awaits: ['a'] });
    await fb.decide(id, 'a', 'done');
    await fb.reaches(id, 'c', 'unverified');
  });

  test('an incident keeps the runbook that it started with', async () => {
    const name = fb.runbook([{ id: 'wait', action: 'manual' }, shell('a', 'echo old >> kept')]);
    const id = await fb.open(name);
    fb.runbook([{ id: 'wait', action: 'manual' }, shell('a', 'echo new >> kept')], { name });
    await fb.reaches(id, 'wait', 'waiting');
    await fb.decide(id, 'wait', 'done');
    await fb.reaches(id, 'a', 'unverified');
    expect(fb.lines('kept')).toEqual(['old']);
  });

  test('a manual step with a check is verified by the check, and not by the word of its owner', async () => {
    const id = await fb.run([{ id: 'a', action: 'manual', with: { verify: ['test', '-e', 'by-hand'] } }]);
    await fb.reaches(id, 'a', 'waiting');
    await fb.decide(id, 'a', 'done');
    expect((await fb.reaches(id, 'a', 'failed')).proof).toBe('The check "test" exited 1.');
    fb.touch('by-hand');
    await fb.decide(id, 'a', 'done');
    await fb.reaches(id, 'a', 'verified');
  });

  test('a cancelled incident runs nothing more, and takes only notes', async () => {
    const id = await fb.run([shell('a', 'true', { approval: 'owner' })]);
    await fb.reaches(id, 'a', 'waiting');
    await fb.api(`incidents/${id}/cancel`, { reason: 'A false alarm.' });
    expect(await fb.decide(id, 'a', 'approve')).toMatchObject({ status: 409 });
    expect(await fb.api(`incidents/${id}/notes`, { text: 'It was.' })).toMatchObject({ state: 'cancelled' });
  });
});

describe('the command line', () => {
  test("runs a user's runbook from an alert, and lists, shows and approves it", async () => {
    writeFileSync(join(fb.root, 'drain.sh'), '#!/bin/sh\necho "$1" >> drained\n', { mode: 0o755 });
    const labels = { alertname: 'Mailer', agent: 'mail-bot' };
    writeFileSync(
      join(fb.root, 'alert.json'),
      JSON.stringify({ alerts: [{ status: 'firing', labels, startsAt: '2026-01-01T00:00:00Z' }] }),
    );
    const drain = { run: ['./drain.sh', '$(inputs.agent)'], verify: ['test', '-s', 'drained'] };
    const name = fb.runbook(
      [{ id: 'drain', action: 'command', approval: 'owner', guidance: 'Mind the queue.', with: drain }],
      {
        inputs: { agent: null },
        triggers: [{ alert: { alertname: 'Mailer' }, inputs: { agent: '$(labels.agent)' } }],
      },
    );
    const run = startFirebreak(fb.root, ['run', name, '--alert', 'alert.json', '--json']);
    await expect.poll(() => run.output.stderr, PATIENCE).toContain('Mind the queue.');

    const [{ id, state }] = (await fb.cli('incident', 'list', '--json')).json().incidents;
    expect(state).toBe('open');
    const { stdout } = await fb.cli('incident', 'show', id);
    expect(stdout).toContain('Run ./drain.sh mail-bot');
    const [, next] = /Next: firebreak (.* --plan \w+) --reason/.exec(stdout);
    expect(await fb.cli(...next.split(' '), '--reason', 'Go.')).toMatchObject({ code: 0 });

    const ended = await run.ended;
    expect([ended.code, ended.json()]).toMatchObject([
      0,
      { id, steps: [{ id: 'drain', owner: 'on-call', state: 'verified' }] },
    ]);
    expect(readFileSync(join(fb.root, 'drained'), 'utf8')).toBe('mail-bot\n');
  });

  test('run exits 1 when a step fails, and 2 when an input is missing', async () => {
    const name = fb.runbook([shell('a', 'false'), shell('b', 'true')], { inputs: { agent: null } });
    expect(await fb.cli('run', name)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--input agent='),
    });
    expect(await fb.cli('run', name, '--input', 'agent=x')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('incident retry'),
    });
  });
});
