import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { unzipSync } from 'fflate';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { call, openApp } from '../store/app.ts';
import { folderWith } from '../support/folder.ts';
import { inThisProcess } from '../support/in-process.ts';

/** What is worked out anew at each read, and so is not part of what was stored. */
const DERIVED = new Set(['proof', 'replicas']);

/** The folder that `record.mjs` saved, a minute later. */
function unpack(archive: string) {
  const root = folderWith();
  for (const [name, bytes] of Object.entries(unzipSync(readFileSync(join(import.meta.dirname, archive))))) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), bytes, { mode: 0o600 });
  }
  const record = JSON.parse(readFileSync(join(root, 'record.json'), 'utf8'), (key, value) =>
    DERIVED.has(key) ? undefined : value,
  );
  vi.useFakeTimers({ toFake: ['Date'], now: record.at + 60_000, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  return { root, ...record };
}

async function upgraded(archive: string) {
  const saved = unpack(archive);
  return { fb: await openApp({}, undefined, saved.root), ...saved };
}

async function restored(archive: string) {
  const saved = unpack(archive);
  rmSync(join(saved.root, '.firebreak/firebreak.db'));
  expect(await inThisProcess(saved.root, ['restore', 'backup.db'])).toMatchObject({ code: 0 });
  return { fb: await openApp({}, undefined, saved.root), ...saved };
}

/** The local administrator's token ends with its server. */
const lasting = ({ tokens }) => tokens.filter(({ name }) => name !== 'local-admin');

const archives = readdirSync(import.meta.dirname).filter((name) => name.endsWith('.zip'));

describe.each(archives.flatMap((name) => [upgraded, restored].map((open) => [name, open.name, open])))(
  '%s, %s',
  (archive, _how, open) => {
    test('says all that the release said, and its audit chain goes on', async () => {
      const { fb, said, incident } = await open(archive);
      const revealed = `incidents/${incident}/effects/revealed`;
      const { 'audit?limit=1000': audit, tokens, [revealed]: sheet, ...answers } = said;
      for (const [path, answer] of Object.entries(answers))
        expect.soft(await fb.api(`GET ${path}`), path).toMatchObject(answer);
      expect(lasting(await fb.api('GET tokens'))).toEqual(lasting(tokens));
      const rows = parse(sheet.csv);
      expect(parse((await fb.api(`GET ${revealed}`)).csv).map((row) => row.slice(0, rows[0].length))).toEqual(
        rows,
      );

      const untilBackup = audit.entries.slice(
        0,
        audit.entries.findIndex(({ action }) => action === 'store.backup'),
      );
      expect(untilBackup).not.toEqual([]);
      expect((await fb.api('GET audit?limit=1000')).entries).toEqual(expect.arrayContaining(untilBackup));
      expect(await fb.api('GET audit/verification')).toMatchObject({ problems: [] });
    });

    test('keeps its halts, tokens, hold, tombstones and rollback in force', async () => {
      const { fb, root, tokens, incident, purgedTrace } = await open(archive);
      const lease = (agent: string, token?: string) =>
        fb.api('POST leases', { agent, replica: 'new', epoch: null }, token);
      expect(await lease('bot', tokens.agent)).toMatchObject({ halts: ['writes'] });
      expect(await lease('other')).toMatchObject({ halts: [['refund']] });
      expect(await fb.api('GET agents', undefined, tokens.responder)).toMatchObject({ status: 200 });
      expect(await fb.api('GET agents', undefined, tokens.viewer)).toMatchObject({ status: 401 });

      const before = await fb.traces();
      await fb.add(call('c-3', { name: 'refund', trace_id: purgedTrace }));
      expect((await fb.purge({ subject: 'c-2' }, ['firebreak'])).stores).toMatchObject([{ state: 'held' }]);
      expect(await fb.traces()).toEqual(before);

      writeFileSync(join(root, 'prompts/support.v3'), 'Be brief.');
      writeFileSync(join(root, 'prompts/support.production'), '3');
      const planFor = async (version: string) =>
        JSON.stringify(
          await fb.api('POST plans', { runbook: 'bad-prompt', inputs: { agent: 'bot', version } }),
        );
      expect(await planFor('')).toContain('from version 3 to 1');
      expect(await planFor('2')).toContain(`${incident} rolled version 2 back`);
    });

    test('pins the same dataset, and judges its old writes by the new rules', async () => {
      const { fb, root, incident } = await open(archive);
      const current = () => readFileSync(join(root, 'datasets/current.json'), 'utf8');
      const pinned = current();
      expect(await inThisProcess(root, ['dataset', 'pin'])).toMatchObject({ code: 0 });
      expect(current()).toBe(pinned);
      expect(await fb.api(`GET incidents/${incident}/effects`)).toMatchObject({
        totals: { writes: 3, certain: 1, possible: 0 },
      });
    });
  },
);
