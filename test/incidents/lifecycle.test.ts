import { existsSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { signalGroup } from '../../src/pods/groups.ts';
import { call, HOUR, openApp, projectWith } from '../store/app.ts';
import { processesMentioning } from '../support/processes.ts';
import { PATIENCE, recorder } from '../support/server.ts';
import { advanceStep, sendNotices } from '../support/steps.ts';
import { shell, untilExists } from './shared-server.ts';

const reason = 'Checked.';
const agent = 'bot';

/** An app with one runbook, whose steps advance when the test says so, as a worker would advance them. */
async function withRunbook(steps, { config = {}, files = {}, ...rest } = {}) {
  const runbook = { name: 'book', ...rest, steps: steps.map((step) => ({ owner: 'on-call', ...step })) };
  const root = projectWith(config, undefined, { ...files, 'runbooks/book.yaml': JSON.stringify(runbook) });
  const app = await openApp({}, undefined, root);
  const { api, services } = app;
  const read = (id, token?) => api(`GET incidents/${id}`, undefined, token);
  async function advance(id) {
    for (const step of steps) await advanceStep(services, id, step.id);
    return Object.fromEntries((await read(id)).steps.map((step) => [step.id, step]));
  }
  return {
    ...app,
    read,
    advance,
    file: (name) => join(root, name),
    start: (inputs = {}) => api('POST incidents', { runbook: 'book', inputs }),
    decide: async (id, stepId, verb, body = {}) => {
      const plan = (await read(id)).steps.find((step) => step.id === stepId).plan?.digest;
      expect(
        await api(`POST incidents/${id}/steps/${stepId}/${verb}`, { reason, plan, ...body }),
      ).toMatchObject({ status: 200 });
      return advance(id);
    },
  };
}

describe('joining', () => {
  const steps = [
    { id: 'halt', action: 'halt-tools', with: { agent } },
    { id: 'resume', action: 'resume-tools', approval: 'owner', with: { agent } },
    { id: 'fix', action: 'manual' },
  ];

  test('a start joins while the agent is held, and after the resume opens an incident that halts it again', async () => {
    const { api, start, advance, decide, read } = await withRunbook(steps);
    const holders = async () => (await api('GET agents/bot')).halts.map(({ holder }) => holder);
    const { id } = await start();
    await advance(id);
    expect(await api('POST plans', { runbook: 'book' })).toMatchObject({ joins: id });
    expect(await start()).toMatchObject({ id, outcome: 'joined' });

    await decide(id, 'resume', 'approve');
    expect(await holders()).toEqual([]);
    expect(await api('POST plans', { runbook: 'book' })).toMatchObject({ joins: null });
    const second = await start();
    await advance(second.id);
    expect(await holders()).toEqual([second.id]);
    expect([(await read(id)).related, (await read(second.id)).related]).toEqual([[second.id], [id]]);
    expect(await start()).toMatchObject({ id: second.id, outcome: 'joined' });
  });

  test('an incident that has done all it will, and holds nothing, takes no join', async () => {
    const { start, advance, file } = await withRunbook([shell('stop', 'echo x >> stops')]);
    for (let times = 0; times < 2; times++) await advance((await start()).id);
    expect(readFileSync(file('stops'), 'utf8')).toBe('x\nx\n');
  });
});

test('cancelling kills a command that is running, even one that ignores SIGTERM, and leaves its step unknown', async () => {
  const script = `trap '' TERM; echo $$ > draft; mv draft pid; ${untilExists('go')}; touch effect`;
  const { api, start, advance, file } = await withRunbook([shell('wipe', script)]);
  const { id } = await start();
  const advancing = advance(id);
  await expect.poll(() => existsSync(file('pid')), PATIENCE).toBe(true);
  const { steps } = await api(`POST incidents/${id}/cancel`, { reason });
  writeFileSync(file('go'), '');
  expect([steps[0].state, (await advancing).wipe.state]).toEqual(['unknown', 'unknown']);
  await expect.poll(() => signalGroup(Number(readFileSync(file('pid'), 'utf8')), 0), PATIENCE).toBe(false);
  expect(existsSync(file('effect'))).toBe(false);
});

test('cancelling also kills what the command has started in a session of its own', async () => {
  const daemon = `setsid sh -c 'echo $$ > draft; mv draft pid; ${untilExists('go')}' &`;
  const { api, start, advance, file } = await withRunbook([shell('wipe', `${daemon} ${untilExists('go')}`)]);
  const { id } = await start();
  const advancing = advance(id);
  await expect.poll(() => existsSync(file('pid')), PATIENCE).toBe(true);
  await api(`POST incidents/${id}/cancel`, { reason });
  await advancing;
  await expect.poll(() => processesMentioning('mv draft pid'), PATIENCE).toEqual([]);
});

describe('proofs age', () => {
  const flag = (rest = {}) => shell('flag', 'touch flag', { verify: 'test -e flag', ...rest });

  test('close reads a proof again, and is refused if the world has changed', async () => {
    const { api, start, advance, decide, read, file } = await withRunbook([flag()]);
    const { id } = await start();
    const before = (await advance(id)).flag;
    expect(before).toMatchObject({ state: 'verified', proofAt: expect.any(Number), uncovered: [] });
    rmSync(file('flag'));
    expect(await api(`POST incidents/${id}/close`)).toMatchObject({
      status: 409,
      error: expect.stringContaining('flag (on-call) is failed'),
    });
    expect((await read(id)).steps[0].proofAt).toBeGreaterThan(before.proofAt);
    expect((await decide(id, 'flag', 'retry')).flag.state).toBe('verified');
    expect(await api(`POST incidents/${id}/close`)).toMatchObject({ state: 'closed' });
  });

  test('so does a wider window', async () => {
    const { api, start, advance, file } = await withRunbook([flag()]);
    const { id } = await start();
    await advance(id);
    rmSync(file('flag'));
    await api(`POST incidents/${id}/window`, { sinceMs: 9 * HOUR });
    expect((await advance(id)).flag.state).toBe('failed');
  });

  test('a step that a later one undoes on purpose says so, and keeps its proof', async () => {
    const { api, start, advance } = await withRunbook([flag({ lasts: false }), shell('undo', 'rm flag')]);
    const { id } = await start();
    await advance(id);
    expect(await api(`POST incidents/${id}/close`)).toMatchObject({ state: 'closed' });
  });
});

describe('inputs', () => {
  const inputs = { agent: {}, subject: { private: true, many: true } };
  const forget = {
    id: 'forget',
    action: 'command',
    approval: 'owner',
    with: { run: ['sh', '-c', 'echo "$1" >> forgotten', 'sh', '$(inputs.subject)'], idempotent: true },
  };
  const halt = { id: 'halt', action: 'halt-tools', with: { agent: '$(inputs.agent)' } };

  test('a correction has the steps that used the input planned and approved again', async () => {
    const { api, start, advance, decide, file } = await withRunbook([halt, forget], { inputs });
    const { id } = await start({ agent, subject: 'c-1' });
    await advance(id);
    await decide(id, 'forget', 'approve');
    await api(`POST incidents/${id}/inputs`, { inputs: { subject: ['c-3', ' c-2', 'c-3'] }, reason });
    expect((await advance(id)).forget).toMatchObject({
      waitingFor: 'approval',
      plan: { summary: expect.stringContaining('c-2') },
    });
    await decide(id, 'forget', 'approve');
    expect(readFileSync(file('forgotten'), 'utf8')).toBe('c-1\nc-2\nc-3\n');

    expect(await start({ agent, subject: ['c-2', 'c-3'] })).toMatchObject({ id, outcome: 'joined' });
    expect(await start({ agent, subject: 'c-1' })).toMatchObject({ outcome: 'opened' });
    expect(await api(`POST incidents/${id}/inputs`, { inputs: { agent: 'other' }, reason })).toMatchObject({
      status: 409,
      error: expect.stringContaining('another agent'),
    });
    expect(await start({ agent: ['bot', 'other'], subject: 'c-1' })).toMatchObject({
      status: 400,
      error: expect.stringContaining('takes one value'),
    });
  });

  test('a private value that is typed into a note or a reason reaches neither a viewer nor the report', async () => {
    const { api, start, advance, decide, read, tokenFor } = await withRunbook([forget], { inputs });
    const { id } = await start({ agent, subject: ['jo+1@x.example', 'c7'] });
    await advance(id);
    await api(`POST incidents/${id}/notes`, { text: 'JO+1@X.example, c7 and abc7: /u?q=jo%2B1%40x.example' });
    await api(`POST incidents/${id}/inputs`, { inputs: { subject: 'c-9001' }, reason: 'Not c7 but c-9001' });
    await advance(id);
    await decide(id, 'forget', 'approve', { reason: 'It is customer_c-9001.' });

    const viewed = await read(id, await tokenFor('viewer'));
    expect(viewed.timeline.flatMap(({ note }) => note ?? [])).toEqual([
      '(private), (private) and abc7: /u?q=(private)',
      'Not (private) but (private)',
      'It is customer_(private).',
    ]);
    expect(JSON.stringify([viewed, await api(`GET incidents/${id}/report`)])).not.toMatch(
      /x\.example|c-9001/i,
    );
    expect(JSON.stringify((await read(id)).timeline)).toContain('c-9001');
  });
});

describe('restore-prompt', () => {
  async function withPrompts(live) {
    const config = {
      agents: { bot: { prompt: { connector: 'prompts', name: 'support' } } },
      connectors: { prompts: { type: 'prompt-files', path: '.' } },
    };
    const files = { 'support.v1': '', 'support.v2': '', 'support.v3': '', 'support.production': live };
    const step = { id: 'restore', action: 'restore-prompt', with: { agent, version: '$(inputs.version)' } };
    const app = await withRunbook([step], { config, files, inputs: { version: { default: '' } } });
    const label = app.file('support.production');
    return {
      ...app,
      label,
      live: () => readFileSync(label, 'utf8').trim(),
      respond: async (inputs = {}) => {
        const { id } = await app.start(inputs);
        return { ...(await app.advance(id)).restore, incident: id };
      },
    };
  }

  test('never restores a version that an incident rolled back, and lets a later fix stand', async () => {
    const { api, respond, live, label } = await withPrompts('2');
    const first = await respond();
    expect(live()).toBe('1');
    writeFileSync(label, '3');
    expect(await api(`POST incidents/${first.incident}/close`)).toMatchObject({ state: 'closed' });

    expect(await respond({ version: '2' })).toMatchObject({
      state: 'failed',
      proof: expect.stringContaining(first.incident),
    });
    expect(live()).toBe('3');
    await respond();
    expect(live()).toBe('1');
  });

  test('holds up close if the withdrawn version has come back', async () => {
    const { api, respond, label } = await withPrompts('2');
    const { incident } = await respond();
    writeFileSync(label, '2');
    expect(await api(`POST incidents/${incident}/close`)).toMatchObject({ status: 409 });
  });

  test('asks the owner if the prompt has not changed in or near the window', async () => {
    const { respond, decide, live, label } = await withPrompts('3');
    utimesSync(label, new Date(Date.now() - 3 * HOUR), new Date(Date.now() - 3 * HOUR));
    const step = await respond();
    expect([step.waitingFor, step.approval, live()]).toEqual(['approval', 'owner', '3']);
    await decide(step.incident, 'restore', 'approve');
    expect(live()).toBe('2');
  });

  test('asks too if the label is new and the agent ran that version long before', async () => {
    const { respond, add, live } = await withPrompts('3');
    await add(call('c-1', { prompt_version: '3', started_at: Date.now() - 5 * HOUR }));
    expect([(await respond()).waitingFor, live()]).toEqual(['approval', '3']);
  });

  test("does not go on past an earlier incident's rollback unasked", async () => {
    const { respond, live } = await withPrompts('3');
    await respond();
    expect([(await respond()).waitingFor, live()]).toEqual(['approval', '2']);
  });

  test('leaves alone a version that was shipped while its plan waited', async () => {
    const { respond, decide, live, label } = await withPrompts('2');
    utimesSync(label, 0, 0);
    const { incident } = await respond();
    writeFileSync(label, '3');
    expect([(await decide(incident, 'restore', 'approve')).restore.state, live()]).toEqual(['failed', '3']);
  });
});

test("each piece of a step's news is a PagerDuty alert of its own, which only its reminders join", async () => {
  const pager = await recorder(() => 202);
  const config = {
    teams: { 'on-call': { notify: ['pager'], ackWithin: '100ms' } },
    connectors: { pager: { type: 'pagerduty', url: pager.url, routingKey: { file: 'key' } } },
  };
  const { start, advance, decide, services } = await withRunbook(
    [shell('a', 'exit 1', { approval: 'owner' })],
    { config },
  );
  const { id } = await start();
  await expect.poll(async () => (await advance(id)).a.escalatedTo, PATIENCE).toBe('on-call');
  await decide(id, 'a', 'approve');
  await sendNotices(services, id);
  const pages = pager.requests.map(({ body }) => JSON.parse(body));
  const keyOf = (words) => pages.find(({ payload }) => payload.summary.includes(words)).dedup_key;
  expect(new Set(['has opened', 'your approval', 'has failed'].map(keyOf)).size).toBe(3);
  expect(keyOf('no answer')).toBe(keyOf('your approval'));
});
