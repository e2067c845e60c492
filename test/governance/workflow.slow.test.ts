import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { records } from '../../stubs/records.ts';
import { serveStub } from '../connectors/project.ts';
import { stubLangfuse, stubStore } from '../connectors/stubs.ts';
import { call, HOUR, projectWith, statesOf } from '../store/app.ts';
import { firebreak, startFirebreak } from '../support/cli.ts';
import { filesHolding } from '../support/folder.ts';
import { PATIENCE, serve } from '../support/server.ts';

const SUBJECT = 'customer-4711';
const RECORDS = [{ id: 'leaked', subject: SUBJECT, recipient: 'c-2', trace: 'b'.repeat(32) }];

test('tools resume after the first pass, and close waits until each store is gone or accepted', async () => {
  const langfuse = await stubLangfuse(RECORDS);
  const step = (id, action, rest = {}) => ({
    id,
    action,
    owner: 'security',
    with: { agent: 'bot', ...rest },
  });
  const steps = [
    step('halt', 'halt-tools'),
    step('evidence', 'preserve-evidence'),
    step('purge', 'purge-data', { subject: SUBJECT }),
    step('resume', 'resume-tools'),
  ];
  const config = {
    connectors: { platform: langfuse.config, snapshots: { type: 'backups', keptFor: '7d' } },
    agents: { bot: { stores: ['platform', 'snapshots'] } },
  };
  const fb = await serve(
    projectWith(config, undefined, { 'runbooks/leak.yaml': stringify({ name: 'leak', steps }) }),
  );
  await fb.api('events', { agent: 'bot', events: [call(SUBJECT)] });
  const id = await fb.open('leak');
  const receipt = async () => (await fb.api(`incidents/${id}/receipts`)).receipts[0];
  const close = () => fb.api(`incidents/${id}/close`, {});

  await fb.reaches(id, 'resume', 'unverified');
  expect(statesOf(await receipt())).toEqual({
    firebreak: 'gone',
    platform: 'pending',
    snapshots: 'awaiting-expiry',
  });
  expect((await receipt()).outOfReach[0]).toContain(`evidence bundle of ${id}`);
  expect((await close()).error).toContain('The purge of platform is pending');

  langfuse.settle();
  await expect.poll(async () => statesOf(await receipt()).platform, PATIENCE).toBe('gone');
  expect((await close()).error).toContain('snapshots is awaiting-expiry, and needs accepting');
  const path = `purges/${(await receipt()).id}/stores/snapshots/accept`;
  const accept = async (name) => fb.api(path, { reason: 'They are encrypted.' }, await fb.tokenFor(name));
  expect((await accept('responder')).status).toBe(403);
  expect((await accept('security-lead')).stores[2]).toMatchObject({ acceptedBy: 'security-lead' });
  expect(await close()).toMatchObject({ state: 'closed' });
});

test('a purge that is killed between two stores is finished by the next server, which also applies retention', async () => {
  const first = await stubStore(RECORDS);
  const stub = records();
  stub.put('leaked', RECORDS[0]);
  // The command dies after the second store has deleted, and before it hears so.
  const deleting = { ...stub.routes['POST /delete'] };
  stub.routes['POST /delete'].respond = (request) => (purge.child.kill('SIGKILL'), deleting.respond(request));
  const [second, third] = [await serveStub(stub), await stubStore(RECORDS)];
  const root = projectWith(
    {
      connectors: {
        first: first.config,
        second: { type: 'http-store', url: second.url },
        third: third.config,
      },
      agents: { bot: { stores: ['first', 'second', 'third'] } },
      retention: { internal: '1h' },
    },
    undefined,
    { 'old.jsonl': JSON.stringify(call('c-9', { started_at: Date.now() - 2 * HOUR })) },
  );
  expect((await firebreak(root, ['traces', 'import', 'old.jsonl', '--json'])).json()).toMatchObject({
    traces: 1,
  });
  const purge = startFirebreak(root, ['purge', '--subject', SUBJECT, '--yes']);
  expect([(await purge.ended).code, first.left(), third.left()]).toEqual([null, [], ['leaked']]);

  const asked = first.requests.length;
  const fb = await serve(root);
  await expect
    .poll(async () => statesOf((await fb.api('purges')).receipts[0]), PATIENCE)
    .toEqual({ firebreak: 'nothing-matched', first: 'gone', second: 'gone', third: 'gone' });
  expect([first.requests.length, third.left()]).toEqual([asked, []]);
  await expect.poll(async () => (await fb.api('traces?purpose=audit')).traces, PATIENCE).toEqual([]);
  expect(filesHolding(`${root}/.firebreak`, [SUBJECT])).toEqual([]);
});
