import { afterAll, beforeAll, expect, test } from 'vitest';
import { NoAnswerError } from '../../src/errors.ts';
import { json } from '../../stubs/stub.ts';
import { connector, secret, serveStub } from '../connectors/project.ts';
import { issuerSuite, secretSuite } from '../connectors/suites/credentials.ts';
import { startPostgres, withoutLogin } from './servers/postgres.ts';
import { startVault } from './servers/vault.ts';

let vault, postgres, database;
beforeAll(async () => {
  await Promise.all([
    startVault().then((one) => (vault = one)),
    startPostgres().then((one) => (postgres = one)),
  ]);
  database = await postgres.newDatabase();
});
afterAll(() => Promise.all([vault?.stop(), postgres?.stop()]));

issuerSuite('vault-lease, asking Vault about the lease', () => vault.newRole(database));
issuerSuite('vault-lease, logging in to PostgreSQL', async () => {
  const role = await vault.newRole(database);
  return { ...role, config: { ...role.config, postgres: withoutLogin(database) } };
});

secretSuite('vault-kv', async (key) => ({
  config: await vault.newEntry({ key }),
  missing: { path: 'agents/none' },
}));

test('a write keeps the other fields of an entry that requires check-and-set', async () => {
  const config = await vault.newEntry({ key: 'old', port: 5432 });
  await vault.api(`secret/metadata/${config.path}`, { cas_required: true });
  await connector('secret', config).write('new');
  expect((await vault.api(`secret/data/${config.path}`)).data.data).toEqual({ key: 'new', port: 5432 });
});

/** The connector's settings through a proxy that fails the request for a lease, before or after Vault has seen it. */
async function failingMint(config, when: 'before' | 'after') {
  async function respond({ path }, { request: { method, target, headers, text } }) {
    const isMint = path === `/v1/${config.path}`;
    if (isMint && when === 'before') return json({}, 502);
    const init = {
      method,
      headers: { 'x-vault-token': headers['x-vault-token'] },
      ...(text && { body: text }),
    };
    const answer = await fetch(config.url + target, init);
    return isMint ? json({}, 504) : json(await answer.json(), answer.status);
  }
  const { url } = await serveStub({ routes: { 'GET /*path': { respond }, 'POST /*path': { respond } } });
  return { ...config, url };
}

test('a mint whose answer was lost is not repeated until its lease has been revoked', async () => {
  const { config, issue, leases } = await vault.newRole(database);
  await issue();
  await expect(connector('issuer', await failingMint(config, 'after')).mint('inc-1')).rejects.toThrow(
    NoAnswerError,
  );
  const issuer = connector('issuer', config);
  const refusal = await issuer.mint('inc-1').catch((error) => error.message);
  expect(await leases()).toHaveLength(2);

  await vault.api('sys/leases/revoke', { lease_id: /lost: (\S+)\. Revoke it/.exec(refusal)[1], sync: true });
  expect((await issuer.probe(await issuer.mint('inc-1'))).works).toBe(true);
  expect(await leases()).toHaveLength(2);
});

test('a mint that never reached Vault is simply made again', async () => {
  const { config, leases } = await vault.newRole(database);
  await expect(connector('issuer', await failingMint(config, 'before')).mint('inc-2')).rejects.toThrow(
    NoAnswerError,
  );
  await connector('issuer', config).mint('inc-2');
  expect(await leases()).toHaveLength(1);
});

test("a credential that names another role's lease is not revoked", async () => {
  const [ours, theirs] = [await vault.newRole(database), await vault.newRole(database)];
  await expect(connector('issuer', ours.config).revoke(await theirs.issue())).rejects.toThrow(
    'with a lease_id under',
  );
  expect(await theirs.leases()).toHaveLength(1);
});

test('the access check passes the documented policy, and names what a smaller one lacks', async () => {
  const [entry, { config }] = [await vault.newEntry({ key: 'old' }), await vault.newRole(database)];
  await connector('issuer', config).checkAccess();
  const token = secret(await vault.tokenWith({ 'secret/data/*': ['read'], 'database/creds/*': ['read'] }));
  await expect(connector('secret', { ...entry, token }).checkAccess()).rejects.toThrow(
    'lacks patch on secret/data/',
  );
  await expect(connector('issuer', { ...config, token }).checkAccess()).rejects.toThrow(
    'lacks list and sudo',
  );
});
