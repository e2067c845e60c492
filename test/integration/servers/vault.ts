import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { secret } from '../../connectors/project.ts';
import { dataFolder, freePort, LOOPBACK, startDaemon } from './daemon.ts';
import { install } from './install.ts';

/** The rights that docs/connectors.md says the Vault connectors need, and no others. */
const POLICY = {
  'secret/data/agents/*': ['read', 'patch'],
  'secret/data/firebreak/mints/*': ['create', 'read', 'update'],
  'database/creds/*': ['read'],
  'sys/leases/lookup/database/creds/*': ['list', 'sudo'],
  'sys/leases/lookup': ['update'],
  'sys/leases/revoke': ['update'],
};

/** A real Vault with its KV v2 and database engines. */
export async function startVault() {
  const bin = await install('vault');
  const address = `${LOOPBACK}:${await freePort()}`;
  const url = `http://${address}`;
  const root = randomBytes(12).toString('hex');

  /** Calls Vault as root. A body makes it a POST. */
  async function api(path: string, body?: unknown) {
    const post = body && { method: 'POST', body: JSON.stringify(body) };
    const response = await fetch(`${url}/v1/${path}`, { headers: { 'x-vault-token': root }, ...post });
    if (!response.ok) throw new Error(`Vault answered ${path} with ${await response.text()}`);
    return response.status === 204 ? undefined : response.json();
  }

  async function tokenWith(policy: Record<string, string[]>) {
    const name = randomBytes(4).toString('hex');
    const path = Object.fromEntries(
      Object.entries(policy).map(([at, capabilities]) => [at, { capabilities }]),
    );
    await api(`sys/policies/acl/${name}`, { policy: JSON.stringify({ path }) });
    return (await api('auth/token/create', { policies: [name] })).auth.client_token;
  }

  const flags = [
    '-dev',
    `-dev-listen-address=${address}`,
    `-dev-root-token-id=${root}`,
    '-dev-no-store-token',
  ];
  const { stop } = await startDaemon([join(bin, 'vault'), 'server', ...flags], {
    folder: dataFolder('vault'),
    env: { CHECKPOINT_DISABLE: '1', OPTOUT_LICENSE_REPORTING: 'true', AWS_EC2_METADATA_DISABLED: 'true' },
    isReady: () => api('secret/config'),
  });
  await api('sys/mounts/database', { type: 'database' });
  const token = await tokenWith(POLICY);

  return {
    stop,
    api,
    tokenWith,
    /** A new KV entry, and the settings of a connector to its field `key`. */
    async newEntry(data: Record<string, unknown>) {
      const path = `agents/${randomBytes(4).toString('hex')}`;
      await api(`secret/data/${path}`, { data });
      return { type: 'vault-kv', url, token: secret(token), path, key: 'key' };
    },
    /** A new role whose leases are logins to this database, and the settings of a connector to it. */
    async newRole(database: string) {
      const name = randomBytes(4).toString('hex');
      const connection_url = `${database}?sslmode=disable`;
      await api(`database/config/${name}`, {
        plugin_name: 'postgresql-database-plugin',
        allowed_roles: name,
        connection_url,
      });
      const creation_statements = `create role "{{name}}" login password '{{password}}'`;
      await api(`database/roles/${name}`, { db_name: name, creation_statements });
      const path = `database/creds/${name}`;
      return {
        config: { type: 'vault-lease', url, token: secret(token), path },
        async issue() {
          const { lease_id, data } = await api(path);
          return JSON.stringify({ ...data, lease_id });
        },
        leases: async () => (await api(`sys/leases/lookup/${path}?list=true`)).data.keys,
      };
    },
  };
}
