// What Firebreak itself wrote, lying in a connected store.
import { copyFileSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Keyring } from '../../src/policy/keyring.ts';
import { outgoingSpan } from '../../src/policy/spans/outgoing.ts';
import { backUp } from '../../src/store/backup.ts';
import { stubLangfuse } from '../connectors/stubs.ts';
import { call, openApp, projectWith, statesOf } from '../store/app.ts';
import { inThisProcess } from '../support/in-process.ts';
import { exportsWith, withStores } from './stores.ts';

const EXPORTS = withStores({ exports: { type: 'folder', path: 'exports' } });
const lines = (...events: object[]) => events.map((one) => `${JSON.stringify(one)}\n`).join('');

/** A trace of c-1, of which one span names nobody, and a trace of c-2. */
async function projectWithExports() {
  const [theirs, other] = [call('c-1'), call('c-2')];
  const nameless = { ...call('', { trace_id: theirs.trace_id, seq: 2 }), args: {} };
  const root = projectWith(EXPORTS, undefined, { 'events.jsonl': lines(theirs, nameless, other) });
  mkdirSync(join(root, 'exports'));
  const run = (line: string) => inThisProcess(root, line.split(' '));
  await run('traces import events.jsonl');
  const read = (name: string) => readFileSync(join(root, 'exports', name), 'utf8');
  return { root, run, read, theirs: theirs.trace_id, other: other.trace_id };
}

test.each([
  ['jsonl', '2 rows'],
  ['otlp', '1 row'],
])("an export as %s loses the subject's whole trace, as planned, and no other", async (format, rows) => {
  const { run, read, theirs, other } = await projectWithExports();
  await run(`traces export --format ${format} --output exports/traces.jsonl`);
  expect((await run('purge --subject c-1 --plan --list')).stdout).toMatch(
    new RegExp(`${rows} +traces.jsonl`),
  );
  const receipt = (await run('purge --subject c-1 --yes --json')).json();
  expect(statesOf(receipt)).toEqual({ firebreak: 'gone', exports: 'gone' });
  expect(read('traces.jsonl')).not.toContain(theirs);
  expect(read('traces.jsonl')).toContain(other);
});

test('a pseudonym or a reference is found under any key, for a recipient too', async () => {
  const [old, current] = ['an-earlier', 'the-current'].map((key) => key.padEnd(40, '-'));
  const keyring = new Keyring([old]);
  const kept = `${keyring.pseudonym('c-10')}\n`;
  const path = exportsWith({
    'agent.log': `${keyring.pseudonym('c-1')}\n${kept}${keyring.reference('c-7')}\n`,
    'evidence.json': JSON.stringify({ args: { customer: keyring.pseudonym('c-1') } }, null, 2),
  });
  const config = {
    ...withStores({ exports: { type: 'folder', path } }),
    pseudonymKeys: [{ file: 'current' }, { file: 'old' }],
  };
  const fb = await openApp({}, undefined, projectWith(config, undefined, { old, current }));
  const { stores } = await fb.purge({ subject: 'c-1', recipient: 'c-7' }, ['exports']);
  expect(stores).toMatchObject([{ state: 'gone', found: 3 }]);
  expect(readFileSync(join(path, 'agent.log'), 'utf8')).toBe(kept);
  expect(existsSync(join(path, 'evidence.json'))).toBe(false);
});

test('a value that is only like a part of the envelope takes no more of that trace', async () => {
  const slow = call('c-2', { duration_ms: 4242 });
  const rest = lines(call('c-2', { trace_id: slow.trace_id }));
  const path = exportsWith({ 'events.jsonl': lines(slow) + rest });
  const fb = await openApp(withStores({ exports: { type: 'folder', path } }));
  await fb.purge({ subject: '4242' }, ['exports']);
  expect(readFileSync(join(path, 'events.jsonl'), 'utf8')).toContain(rest);
});

test.each([
  ['shares a trace with the subject', true, 'held'],
  ['has a trace of their own', false, 'gone'],
])('an event file in which a held person %s', async (_what, isShared, state) => {
  const path = exportsWith({ 'events.jsonl': '' });
  const fb = await openApp(withStores({ exports: { type: 'folder', path } }));
  const theirs = call(fb.keyring.pseudonym('c-1'));
  const held = lines(call(fb.keyring.pseudonym('c-2'), isShared ? { trace_id: theirs.trace_id } : {}));
  writeFileSync(join(path, 'events.jsonl'), lines(theirs) + held);
  await fb.hold({ subject: 'c-2' });
  expect(statesOf(await fb.purge({ subject: 'c-1' })).exports).toBe(state);
  expect(readFileSync(join(path, 'events.jsonl'), 'utf8')).toContain(held);
});

test("a receipt does not name a file by the subject's pseudonym", async () => {
  const path = exportsWith({ 'letter.md': '' });
  const fb = await openApp(withStores({ exports: { type: 'folder', path } }));
  writeFileSync(join(path, `${fb.keyring.pseudonym('c-1')}x.pdf`), '%PDF-1.7\n\0');
  const { stores } = await fb.purge({ subject: 'c-1' }, ['exports']);
  expect(stores[0].unsearched).toMatchObject([{ name: '[erased]x.pdf' }]);
});

test('Langfuse loses the traces that a guard exported to it with the subject as a pseudonym', async () => {
  const langfuse = await stubLangfuse([]);
  const fb = await openApp(withStores({ platform: langfuse.config }));
  const events = ['c-1', 'c-2'].map((customer) => call(fb.keyring.pseudonym(customer)));
  langfuse.traces.observations = events.map((event) => ({
    traceId: event.trace_id,
    startTime: event.started_at,
    input: outgoingSpan(event).attributes['gen_ai.tool.call.arguments'],
  }));
  await fb.purge({ subject: 'c-1' }, ['platform']);
  expect([...langfuse.traces.queued]).toEqual([events[0].trace_id]);
});

test('a backup in a folder store is purged as a backup, and leaves the folder clean', async () => {
  const { root, run } = await projectWithExports();
  symlinkSync('exports', join(root, 'linked'));
  await run('backup exports/monday.db');
  await run('backup linked/tuesday.db');
  expect((await run('purge --subject c-1 --plan')).stdout).not.toContain('Not searched');
  const { code, json } = await run('purge --subject c-1 --yes --json');
  expect([code, statesOf(json())]).toEqual([
    0,
    { firebreak: 'gone', 'firebreak-backups': 'gone', exports: 'nothing-matched' },
  ]);
});

test('a backup is not searched if the purge leaves backups out, and neither is a copy of one', async () => {
  const { root, run } = await projectWithExports();
  await run('backup exports/monday.db');
  copyFileSync(join(root, 'exports/monday.db'), join(root, 'exports/copy.db'));
  const unsearched = async (flags: string) => {
    const { stores } = (await run(`purge --subject c-1 ${flags}`)).json();
    return stores.at(-1).unsearched.map(({ name }) => name);
  };
  for (const flags of ['--plan --json', '--yes --json']) {
    expect(await unsearched(`${flags} --store firebreak --store exports`)).toEqual(['copy.db', 'monday.db']);
    expect(await unsearched(flags)).toEqual(['copy.db']);
  }
});

test('a backup that is taken after a purge does not make its folder partial', async () => {
  const path = exportsWith({ 'letter.md': 'Dear c-1' });
  const fb = await openApp(withStores({ exports: { type: 'folder', path } }));
  await fb.add(call('c-1'));
  const { id } = await fb.purge({ subject: 'c-1', until: Date.now() + 3_600_000 });
  await backUp(fb.services, 'admin', join(path, 'after.db'));
  expect(statesOf(await fb.api(`POST purges/${id}/passes`))).toEqual({ firebreak: 'gone', exports: 'gone' });
});
