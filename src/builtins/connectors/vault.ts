import { z } from 'zod';
import { Url } from '../../config/fields.ts';
import { readSecret, Secret } from '../../config/secrets.ts';
import { InputError, NoAnswerError } from '../../errors.ts';
import { jsonOrText } from '../../data.ts';
import { sha256 } from '../../digest.ts';
import { declared } from '../../names.ts';
import { defineConnector } from '../../plugin/connector.ts';
import {
  call,
  type HttpAnswer,
  type HttpCall,
  PASSING_FAULTS,
  statusError,
  THROTTLED,
  under,
} from '../../plugin/http.ts';
import type { Issuer, SecretStore, Declaration } from '../../plugin/kinds.ts';
import { LoginRefusedError, withPostgres } from './postgres.ts';

const VaultPath = z
  .string()
  .regex(/^[\w@-][\w.@-]*(\/[\w@-][\w.@-]*)*$/, 'must be a Vault path with no slash at either end');
const Vault = z.strictObject({
  url: Url,
  token: Secret,
  namespace: VaultPath.optional(),
  /** Where the KV v2 engine is mounted. */
  mount: VaultPath.default('secret'),
});
type Vault = z.infer<typeof Vault>;

const LeaseSettings = Vault.extend({
  path: VaultPath,
  /** Where in the KV engine each mint is noted, since Vault has no idempotency key. */
  records: VaultPath.default('firebreak/mints'),
  /** A database at which to try the credential. */
  postgres: z
    .url({ protocol: /^postgres(ql)?$/, hostname: /./, error: 'must be a postgres:// address' })
    .optional(),
});
type LeaseSettings = z.infer<typeof LeaseSettings>;

export const vaultLease = defineConnector({
  type: 'vault-lease',
  settings: LeaseSettings,
  issuer: openIssuer,
});

const KvSettings = Vault.extend({ path: VaultPath, key: z.string().min(1) });
type KvSettings = z.infer<typeof KvSettings>;

export const vaultKv = defineConnector({ type: 'vault-kv', settings: KvSettings, secret: openSecretStore });

/** A node answers 412 while it has yet to catch up with the leader, and has then done nothing. */
const NOT_HANDLED = [...THROTTLED, 412];
const READ = { retryOn: [...PASSING_FAULTS, 412] };

const Fields = z.record(z.string(), z.unknown());
const Entry = z.object({ data: z.object({ data: Fields, metadata: z.object({ version: z.int() }) }) });
const Leased = z.object({ lease_id: z.string().min(1), data: Fields });
const Keys = z.object({ data: z.object({ keys: z.array(z.string()) }) });
const Capabilities = z.object({ capabilities: z.array(z.string()) });

/** A leased credential as an agent's secret holds it: the engine's fields, and the lease that backs them. */
const Credential = z.object({
  lease_id: z.string(),
  username: z.string().default(''),
  password: z.string().default(''),
});

/** `before` is written ahead of a mint, and `credential` after it. */
const MintRecord = z.object({
  version: z.literal(1),
  before: z.array(z.string()),
  credential: z.string().optional(),
});

class VaultApi {
  readonly #config: Vault;
  readonly #declaration: Declaration;

  constructor(config: Vault, declaration: Declaration) {
    this.#config = config;
    this.#declaration = declaration;
  }

  async call(path: string, options: HttpCall = {}): Promise<HttpAnswer> {
    const { url, token, namespace } = this.#config;
    const headers = {
      'x-vault-token': readSecret(token, this.#declaration.root),
      ...(namespace && { 'x-vault-namespace': namespace }),
      ...options.headers,
    };
    return call(this.#declaration.name, under(url, `/v1/${path}`), {
      retryOn: NOT_HANDLED,
      ...options,
      headers,
    });
  }

  kvPath(path: string): string {
    return `${this.#config.mount}/data/${path}`;
  }

  async read(path: string): Promise<{ fields: Record<string, unknown>; version: number } | undefined> {
    const answer = await this.call(this.kvPath(path), { ...READ, accept: [404] });
    if (answer.status === 404) return undefined;
    const { data, metadata } = answer.as(Entry).data;
    return { fields: data, version: metadata.version };
  }

  /** Writes only over version `cas`, where 0 is none. A patch leaves the entry's other fields alone. */
  async write(method: 'POST' | 'PATCH', path: string, data: object, cas: number): Promise<void> {
    const headers = method === 'PATCH' ? { 'content-type': 'application/merge-patch+json' } : undefined;
    const body = { data, options: { cas } };
    const { status, text } = await this.call(this.kvPath(path), { method, headers, body, accept: [400] });
    if (status !== 400) return;
    const { name } = this.#declaration;
    if (text.includes('check-and-set parameter did not match'))
      throw new NoAnswerError(`${name} has changed since it was read.`);
    throw new InputError(
      `${name} refused the write to ${path} as invalid. Check that ${this.#config.mount} is a KV v2 engine.`,
    );
  }

  async checkMay(path: string, ...needed: string[]): Promise<void> {
    const answer = await this.call('sys/capabilities-self', { method: 'POST', body: { paths: [path] } });
    const { capabilities } = answer.as(Capabilities);
    const missing = capabilities.includes('root') ? [] : needed.filter((one) => !capabilities.includes(one));
    if (missing.length === 0) return;
    throw new InputError(
      `The token of ${this.#declaration.name} lacks ${missing.join(' and ')} on ${path}. Add that to its policy.`,
    );
  }
}

/** One field of a KV v2 entry. */
function openSecretStore(config: KvSettings, declaration: Declaration): SecretStore {
  const vault = new VaultApi(config, declaration);
  const { mount, path, key } = config;

  async function current(): Promise<{ credential: string; version: number }> {
    const entry = await vault.read(path);
    const credential = entry && declared(entry.fields, key);
    if (entry && credential && typeof credential === 'string') return { credential, version: entry.version };
    throw new InputError(
      `${declaration.name} finds no text under "${key}" at ${path} in the KV v2 engine ${mount}. Check all three.`,
    );
  }

  return {
    read: async () => (await current()).credential,
    write: async (credential) => vault.write('PATCH', path, { [key]: credential }, (await current()).version),
    checkAccess: () => vault.checkMay(vault.kvPath(path), 'read', 'patch'),
  };
}

/** Credentials that a Vault engine leases, such as `database/creds/support-bot`. */
function openIssuer(config: LeaseSettings, declaration: Declaration): Issuer {
  const vault = new VaultApi(config, declaration);
  const listing = `sys/leases/lookup/${config.path}/`;

  async function leases(): Promise<string[]> {
    const answer = await vault.call(`${listing}?list=true`, { ...READ, accept: [404] });
    return answer.status === 404 ? [] : answer.as(Keys).data.keys;
  }

  function parse(credential: string): z.infer<typeof Credential> {
    const { data } = Credential.safeParse(jsonOrText(credential));
    // The secret is the agent's to write, and must not be able to aim a revocation at another role.
    if (data?.lease_id.startsWith(`${config.path}/`)) return data;
    throw new InputError(
      `${declaration.name} needs the credential as JSON with a lease_id under ${config.path}. Store it so.`,
    );
  }

  async function works(credential: string): Promise<boolean> {
    const { lease_id, username, password } = parse(credential);
    if (config.postgres) return logsIn(declaration.name, config.postgres, username, password);
    const answer = await vault.call('sys/leases/lookup', {
      ...READ,
      method: 'POST',
      body: { lease_id },
      accept: [400],
    });
    if (answer.status !== 400) return true;
    // Any other 400 is about the request, and does not show that the lease has ended.
    if (/invalid lease"|lease not found/.test(answer.text)) return false;
    throw statusError(declaration.name, answer.status);
  }

  return {
    async mint(requestId) {
      const place = `${config.records}/${sha256(requestId).slice(0, 32)}`;
      const entry = await vault.read(place);
      const record = entry && MintRecord.parse(entry.fields);
      if (record?.credential) return record.credential;

      const before = await leases();
      const strays = record ? before.filter((lease) => !record.before.includes(lease)) : [];
      if (strays.length > 0) {
        throw new InputError(
          `${declaration.name} may have minted a lease whose answer was lost: ${config.path}/${strays[0]}. Revoke it, or if it is another's, delete the metadata of ${config.mount}/${place}. Then retry.`,
        );
      }
      const version = entry?.version ?? 0;
      await vault.write('POST', place, { version: 1, before }, version);
      const { lease_id, data } = (await vault.call(config.path)).as(Leased);
      const credential = JSON.stringify({ ...data, lease_id });
      await vault.write('POST', place, { version: 1, before: [], credential }, version + 1);
      return credential;
    },
    async revoke(credential) {
      // Without `sync`, Vault only queues the revocation.
      await vault.call('sys/leases/revoke', {
        method: 'POST',
        body: { lease_id: parse(credential).lease_id, sync: true },
      });
    },
    probe: async (credential) => ({ works: await works(credential), scopes: [config.path] }),
    async checkAccess() {
      await vault.checkMay(config.path, 'read');
      await vault.checkMay(listing, 'list', 'sudo');
      await vault.checkMay('sys/leases/revoke', 'update');
      await vault.checkMay(vault.kvPath(`${config.records}/any`), 'create', 'read', 'update');
    },
  };
}

async function logsIn(who: string, database: string, username: string, password: string): Promise<boolean> {
  // Without these, the client would log in with whatever the environment offers.
  if (!username || !password)
    throw new InputError(`${who} needs a username and a password in the credential.`);
  const url = new URL(database);
  url.username = encodeURIComponent(username);
  url.password = encodeURIComponent(password);
  return withPostgres(who, url.href, async () => true).catch((error: unknown) => {
    if (error instanceof LoginRefusedError) return false;
    throw error;
  });
}
