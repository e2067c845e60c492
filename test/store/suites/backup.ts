import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Keyring } from '../../../src/policy/keyring.ts';
import { backUp, forgetMissing } from '../../../src/store/backup.ts';
import { readEvents } from '../../../src/store/traces.ts';
import { placeHalt, readHalts, releaseHalt } from '../../../src/store/halts.ts';
import { writeLeases } from '../../../src/store/leases.ts';
import { restore } from '../../../src/store/restore.ts';
import { filesHolding, folderWith } from '../../support/folder.ts';
import { call, type NewDatabase, openApp, statesOf } from '../app.ts';

async function takeBackup(fb, file = join(folderWith(), 'backup.db')) {
  await backUp(fb, 'admin', file);
  return file;
}

function restoreTo(fb, file: string) {
  return restore(fb, file, { actor: 'admin', scratch: join(fb.root, 'scratch.db') });
}

export function backupSuite(newDatabase: NewDatabase) {
  test.each([
    ['the same kind', newDatabase],
    ['SQLite', async () => undefined],
  ])(
    'a lost store is restored into a new one of %s, and both audit logs are kept',
    async (_kind, newTarget) => {
      const lost = await openApp({}, await newDatabase());
      await lost.add(...Array.from({ length: 600 }, (_, n) => call(`c-${n}`)));
      const [incident, token, hold] = [
        await lost.open({ agent: 'bot' }),
        await lost.tokenFor('viewer'),
        await lost.hold({ subject: 'c-1' }),
      ];
      await writeLeases(lost.leases, ['bot'], (tx) => placeHalt(tx, 'bot', incident, 'writes'));
      const file = await takeBackup(lost);

      const fb = await openApp({}, await newTarget());
      await fb.tokenFor('admin');
      await restoreTo(fb, file);
      expect(await readEvents(fb.store, {})).toEqual(await readEvents(lost.store, {}));
      expect(await fb.api(`GET incidents/${incident}`, {}, token)).toMatchObject({ state: 'open' });
      expect(await readHalts(fb.leases, 'bot')).toMatchObject([{ holder: incident }]);
      expect((await fb.api('GET audit')).entries.map(({ action }) => action)).toEqual([
        'incidents.open',
        'tokens.create',
        'holds.place',
        'store.backup',
        'tokens.create',
        'store.restore',
      ]);
      expect((await fb.api('GET holds')).holds).toMatchObject([{ id: hold, scope: { subject: 'c-1' } }]);
      expect((await fb.api('GET audit/verification')).problems).toEqual([]);
      expect(Object.values((await restoreTo(fb, file)).rows).filter(Boolean)).toEqual([]);
    },
  );

  test('a restore brings back what was lost, and undoes no purge, hold, halt, revocation or audit entry', async () => {
    const fb = await openApp({}, await newDatabase());
    const [, lost] = await fb.add(call('c-1'), call('c-2'));
    const [token, released] = [
      await fb.api('POST tokens', { name: 'a', role: 'viewer' }),
      await fb.hold({ subject: 'c-3' }),
    ];
    await writeLeases(fb.leases, ['bot'], (tx) => placeHalt(tx, 'bot', 'earlier', 'writes'));
    const offSite = join(folderWith(), 'copy.db');
    copyFileSync(await takeBackup(fb), offSite);

    await fb.store.deleteFrom('events').execute();
    await fb.purge({ subject: 'c-1' });
    await fb.api(`DELETE tokens/${token.id}`);
    await fb.api(`DELETE holds/${released}`);
    await fb.hold({ subject: 'c-4' });
    await writeLeases(fb.leases, ['bot'], (tx) =>
      releaseHalt(tx, 'bot', 'earlier').then(() => placeHalt(tx, 'bot', 'later', 'all')),
    );
    const { head } = await fb.api('GET audit/verification');

    expect(await restoreTo(fb, offSite)).toMatchObject({ purgedTraces: 1, rows: { events: 1 } });
    expect(await fb.traces()).toEqual(new Set([lost]));
    expect((await fb.api('GET agents', {}, token.token)).status).toBe(401);
    expect((await fb.api('GET holds')).holds).toMatchObject([{ scope: null }, { scope: { subject: 'c-4' } }]);
    expect(await readHalts(fb.leases, 'bot')).toMatchObject([{ holder: 'later' }]);
    expect((await fb.api(`GET audit/verification?head=${head.seq}:${head.hash}`)).problems).toEqual([]);
    expect(filesHolding(fb.root, [fb.keyring.pseudonym('c-1')])).toEqual([]);
  });

  test("a purge reaches Firebreak's own backups, and leaves its tombstone in them", async () => {
    const fb = await openApp({}, await newDatabase());
    const [, kept] = await fb.add(call('c-1'), call('c-2'));
    const folder = folderWith();
    const file = await takeBackup(fb, join(folder, 'backup.db'));
    const pseudonym = fb.keyring.pseudonym('c-1');
    const hold = await fb.hold({ subject: 'c-1' });
    expect(statesOf(await fb.purge({ subject: 'c-1' }))).toEqual({
      firebreak: 'held',
      'firebreak-backups': 'held',
    });
    expect(filesHolding(folder, [pseudonym])).toEqual([file]);
    const { receipts } = await fb.api(`DELETE holds/${hold}`);
    expect(receipts.map(statesOf)).toEqual([{ firebreak: 'gone', 'firebreak-backups': 'gone' }]);
    expect(filesHolding(folder, [pseudonym])).toEqual([]);

    const fresh = await openApp({}, await newDatabase());
    await restoreTo(fresh, file);
    await fresh.add(call('c-1', { started_at: 1 }));
    expect(await fresh.traces()).toEqual(new Set([kept]));
  });

  test('a backup that is taken while a purge waits is purged with the rest', async () => {
    const fb = await openApp({}, await newDatabase());
    await fb.add(call('c-1'));
    const [hold, folder] = [await fb.hold({ subject: 'c-1' }), folderWith()];
    await fb.purge({ subject: 'c-1' });
    await takeBackup(fb, join(folder, 'backup.db'));
    const { receipts } = await fb.api(`DELETE holds/${hold}`);
    expect(receipts.map(statesOf)).toEqual([{ firebreak: 'gone', 'firebreak-backups': 'gone' }]);
    expect(filesHolding(folder, [fb.keyring.pseudonym('c-1')])).toEqual([]);
  });

  test("a backup on another machine awaits expiry, and another file in a backup's place is left alone", async () => {
    const fb = await openApp({}, await newDatabase());
    const [elsewhere, replaced] = [await takeBackup(fb), await takeBackup(fb)];
    rmSync(elsewhere);
    writeFileSync(replaced, '');
    await fb.store.updateTable('backups').set({ host: 'another' }).execute();
    const backups = async () => statesOf(await fb.purge({ subject: 'c-1' }))['firebreak-backups'];
    expect(await backups()).toBe('awaiting-expiry');
    expect(await forgetMissing(fb.store, 'admin')).toEqual([elsewhere]);
    expect([await backups(), readFileSync(replaced, 'utf8')]).toEqual(['nothing-matched', '']);
  });

  test('a backup replaces no file, and a restore refuses a damaged file or the wrong key', async () => {
    const fb = await openApp({}, await newDatabase());
    await fb.add(call('c-1'));
    const file = await takeBackup(fb);
    const whole = readFileSync(file);
    await expect(takeBackup(fb, file)).rejects.toThrow('it exists');
    expect(readFileSync(file).equals(whole)).toBe(true);
    await expect(restoreTo({ ...fb, keyring: new Keyring(['another']) }, file)).rejects.toThrow(
      'pseudonym key',
    );
    for (const bytes of ['', 'not a database', whole.subarray(0, whole.length / 2)]) {
      writeFileSync(file, bytes);
      await expect(restoreTo(fb, file)).rejects.toThrow('Nothing was restored');
    }
    await expect(restoreTo(fb, `${file}.absent`)).rejects.toThrow('no such file');
  });
}
