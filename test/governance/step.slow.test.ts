// The `purge-data` step, through the real engine and in this process. The test stands in for the workflow.
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { advanceStep } from '../support/steps.ts';
import { passIfDue } from '../../src/purges/pass.ts';
import { stubLangfuse } from '../connectors/stubs.ts';
import { call, HOUR, openApp, projectWith, statesOf } from '../store/app.ts';
import { inThisProcess } from '../support/in-process.ts';
import { exportsWith, withStores, writableStore } from './stores.ts';

const step = (id, action, rest = {}) => ({ id, action, owner: 'security', with: { agent: 'bot' }, ...rest });
const RUNBOOK = stringify({
  name: 'leak',
  since: '1h',
  inputs: { subject: { many: true, private: true } },
  steps: [
    step('halt', 'halt-tools'),
    step('evidence', 'preserve-evidence'),
    step('purge', 'purge-data', { approval: 'owner', with: { agent: 'bot', subject: '$(inputs.subject)' } }),
    step('resume', 'resume-tools', { approval: 'owner' }),
  ],
});

/** A clock that runs, and that the test can also move. It gives the function that moves it. */
function movableClock() {
  const realNow = Date.now;
  let aheadMs = 0;
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => realNow() + aheadMs);
  onTestFinished(() => clock.mockRestore());
  return (ms = 1000) => void (aheadMs += ms);
}

/** An incident whose purge awaits approval. The store holds one trace of c-1. */
async function leak(connectors, subject: string | string[] = 'c-1') {
  const fb = await openApp(
    {},
    undefined,
    projectWith(withStores(connectors), undefined, { 'runbooks/leak.yaml': RUNBOOK }),
  );
  await fb.add(call('c-1'));
  const { id } = await fb.api('POST incidents', { runbook: 'leak', inputs: { subject } });
  const view = async (name = 'purge') =>
    (await fb.api(`GET incidents/${id}`)).steps.find((one) => one.id === name);
  const advance = async () => {
    for (const name of ['purge', 'resume', 'purge']) await advanceStep(fb.services, id, name);
  };
  const post = async (path: string, body: object = {}) => {
    const answer = await fb.api(`POST incidents/${id}/${path}`, { reason: 'So.', ...body });
    await advance();
    return answer;
  };
  await advanceStep(fb.services, id, 'halt');
  await post('steps/evidence/skip');
  const receipts = async () => (await fb.api(`GET incidents/${id}/receipts`)).receipts;
  return {
    ...fb,
    id,
    view,
    post,
    receipts,
    receipt: async () => (await receipts()).at(-1),
    approve: async (name: string) => post(`steps/${name}/approve`, { plan: (await view(name)).plan.digest }),
  };
}

test('a copy that is written before the approval, or before the resume, is deleted', async () => {
  const pass = movableClock();
  const [cache, untimed] = [await writableStore(), await writableStore({ selectsBy: ['subject'] })];
  const fb = await leak({ cache: cache.config, untimed: untimed.config });
  const copy = async (name: string) => {
    pass();
    for (const store of [cache, untimed]) store.put(name);
    await fb.add(call('c-1', { started_at: Date.now() }));
    pass();
  };
  expect((await fb.view()).plan.summary).toMatch(/from 20\S+ until tools resume/);
  await copy('while it waits');
  await fb.approve('purge');
  expect((await fb.view()).state).toBe('verified');
  await copy('after the first pass');
  await fb.approve('resume');
  expect([cache.left(), untimed.left(), await fb.traces()]).toEqual([[], [], new Set()]);
  expect((await fb.receipt()).stores.map(({ state, found }) => `${found} ${state}`)).toEqual([
    '3 gone',
    '2 gone',
    '2 gone',
  ]);
  expect(await fb.post('close')).toMatchObject({ state: 'closed' });
});

test('a match after the resume is left, and holds up close until it is purged or accepted', async () => {
  const pass = movableClock();
  const [cache, untimed] = [await writableStore(), await writableStore({ selectsBy: ['subject'] })];
  const fb = await leak({ cache: cache.config, untimed: untimed.config });
  for (const store of [cache, untimed]) store.put('leaked');
  await fb.approve('purge');
  await fb.approve('resume');
  pass();
  for (const store of [cache, untimed]) store.put('later');
  const later = await fb.add(call('c-1', { started_at: Date.now() }));
  pass();

  const { id } = await fb.receipt();
  expect((await fb.post('close')).error).toContain(`firebreak purge --after ${id}`);
  expect([cache.left(), untimed.left(), (await fb.view()).state]).toEqual([
    ['later'],
    ['later'],
    'unverified',
  ]);
  expect((await fb.receipt()).stores).toMatchObject([
    { state: 'gone', outside: 1, later: 0 },
    { state: 'partial', outside: 1, later: 1 },
    { state: 'partial', outside: 1, later: 1 },
  ]);

  for (const name of ['cache', 'untimed'])
    await fb.api(`POST purges/${id}/stores/${name}/accept`, { reason: 'Theirs.' });
  cache.put('another');
  const { error } = await fb.post('close');
  expect([error.includes('purge of cache'), error.includes('purge of untimed')]).toEqual([true, false]);

  expect((await inThisProcess(fb.root, ['purge', '--after', id, '--yes'])).code).toBe(0);
  expect([cache.left(), untimed.left(), await fb.traces()]).toEqual([[], [], new Set(later)]);
  expect(await fb.post('close')).toMatchObject({ state: 'closed' });
});

test('a row that is added after the resume to a file of the window is left', async () => {
  const path = exportsWith({ 'all.csv': 'id\nc-2\n', 'c-1.md': 'A letter.' });
  const fb = await leak({ exports: { type: 'folder', path } });
  expect((await fb.view()).plan.summary).toContain('To go whole: [erased].md.');
  await fb.approve('purge');
  await fb.approve('resume');
  const { window } = await fb.receipt();
  await vi.waitUntil(() => Date.now() > window.until + 20);
  appendFileSync(join(path, 'all.csv'), 'c-1\n');
  expect((await fb.post('close')).error).toContain('The purge of exports is partial');
  expect(readFileSync(join(path, 'all.csv'), 'utf8')).toBe('id\nc-2\nc-1\n');
});

test('a wider window is planned and approved anew', async () => {
  const pass = movableClock();
  const [cache, index] = [await writableStore(), await writableStore()];
  cache.put('older');
  pass(2 * HOUR);
  index.put('leaked');
  const fb = await leak({ cache: cache.config, index: index.config });
  expect((await fb.view()).plan.summary).toContain('cache: 1 match lies outside');
  await fb.approve('purge');
  await fb.post('window', { sinceMs: 3 * HOUR });
  expect([await fb.view(), cache.left()]).toMatchObject([
    { state: 'waiting', waitingFor: 'approval' },
    ['older'],
  ]);
  await fb.approve('purge');
  await fb.approve('resume');
  expect([cache.left(), statesOf(await fb.receipt())]).toEqual([
    [],
    { firebreak: 'gone', cache: 'gone', index: 'gone' },
  ]);
  expect(await fb.post('close')).toMatchObject({ state: 'closed' });
});

test('once the subject is corrected, the earlier purge deletes no more, blocks nothing and proves nothing', async () => {
  const pass = movableClock();
  const cache = await writableStore();
  for (const subject of ['c-1', 'c-2', 'c-9']) cache.put(subject, subject);
  const fb = await leak({ cache: cache.config }, 'c-9');
  cache.hangUp();
  await fb.approve('purge');
  const earlier = await fb.receipt();
  cache.hangUp(false);
  await fb.post('inputs', { inputs: { subject: 'c-1\r\n\r\n c-2\n' } });
  pass(HOUR);
  expect([await passIfDue(fb.purging, earlier.id), cache.left().length]).toEqual([null, 3]);
  expect(await fb.view()).toMatchObject({ state: 'waiting', waitingFor: 'approval' });

  await fb.approve('purge');
  await fb.approve('resume');
  expect([cache.left(), (await fb.receipts()).map(({ isSuperseded }) => isSuperseded)]).toEqual([
    ['c-9'],
    [true, false],
  ]);
  expect(await fb.post('close')).toMatchObject({ state: 'closed' });
});

test('a platform that ingests late holds up close until that long after the resume, and not the resume', async () => {
  const pass = movableClock();
  const langfuse = await stubLangfuse([
    { id: 'leaked', subject: 'c-1', recipient: 'c-2', trace: 'a'.repeat(32) },
  ]);
  const fb = await leak({ platform: { ...langfuse.config, ingestionDelay: '10m' } });
  await fb.approve('purge');
  langfuse.settle();
  pass(HOUR);
  await fb.approve('resume');
  expect((await fb.post('close')).error).toContain('The purge of platform is pending');
  pass(HOUR / 6);
  expect(await fb.post('close')).toMatchObject({ state: 'closed' });
});

test('a subject that matches nowhere may be mistyped, so its purge is verified only once that is accepted', async () => {
  const fb = await leak({ cache: (await writableStore()).config }, 'c-l');
  await fb.approve('purge');
  expect(await fb.view()).toMatchObject({
    state: 'unverified',
    uncovered: [expect.stringContaining('mistyped')],
  });
  const { id, stores } = await fb.receipt();
  for (const { name } of stores)
    await fb.api(`POST purges/${id}/stores/${name}/accept`, { reason: 'None was stored.' });
  await fb.approve('resume');
  expect(await fb.post('close')).toMatchObject({ state: 'closed' });
  expect((await fb.view()).state).toBe('verified');
});

test('the plan says which of several subjects matches nothing, and does not quote it', async () => {
  const { summary } = (await (await leak({ cache: (await writableStore()).config }, ['c-1', 'c-two'])).view())
    .plan;
  expect(summary.match(/Subject number \d matches nothing/g)).toEqual(['Subject number 2 matches nothing']);
  expect(summary).not.toContain('c-two');
});
