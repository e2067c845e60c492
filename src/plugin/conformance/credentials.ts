import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import {
  assertFails,
  type Awaitable,
  type ConformanceTest,
  type ConnectorSetUp,
  open,
  suiteOf,
} from './suite.ts';

interface IssuerSetUp extends ConnectorSetUp {
  /** Makes a credential without the connector. */
  issue: () => Awaitable<string>;
  /** Changes to the settings, after which the vendor refuses to mint and revoke. */
  unauthorized: object;
}

/** What every issuer must do. */
export function issuerSuite(setUp: () => Awaitable<IssuerSetUp>): ConformanceTest[] {
  return suiteOf({
    async 'a revoked credential is refused, while a minted one works'() {
      const given = await setUp();
      const issuer = await open('issuer', given);
      const old = await given.issue();
      assert.equal((await issuer.probe(old)).works, true);
      const minted = await issuer.mint(randomUUID());
      await issuer.revoke(old);
      await issuer.revoke(old);
      assert.equal((await issuer.probe(old)).works, false);
      assert.equal((await issuer.probe(minted)).works, true);
    },
    async 'a retry from another process gets the same credential, and another request gets another'() {
      const given = await setUp();
      const mint = async (request: string): Promise<string> => (await open('issuer', given)).mint(request);
      const request = randomUUID();
      const first = await mint(request);
      assert.equal(await mint(request), first);
      assert.notEqual(await mint(`${request}.next`), first);
    },
    async 'with a wrong token it is refused, and revokes nothing'() {
      const given = await setUp();
      const old = await given.issue();
      const issuer = await open('issuer', given, given.unauthorized);
      await assertFails(() => issuer.mint(randomUUID()));
      await assertFails(() => issuer.revoke(old));
      assert.equal((await (await open('issuer', given)).probe(old)).works, true);
    },
  });
}

const CREDENTIALS = ['sk-new', '{"password":"p\\"é$&","lease_id":"a/b"}', 'line one\nline two'];

/** What every secret store must do. `setUp` stores a credential. `missing` changes the settings to name none. */
export function secretSuite(
  setUp: (credential: string) => Awaitable<ConnectorSetUp & { missing: object }>,
): ConformanceTest[] {
  return [
    ...CREDENTIALS.map((credential) => ({
      name: `it reads back ${JSON.stringify(credential)} as it was written`,
      async run() {
        const given = await setUp('sk-old');
        const store = await open('secret', given);
        await store.checkAccess?.();
        assert.equal(await store.read(), 'sk-old');
        await store.write(credential);
        await store.write(credential);
        assert.equal(await (await open('secret', given)).read(), credential);
      },
    })),
    {
      name: 'a credential that is not there is an error, never an empty one',
      async run() {
        const given = await setUp('sk-old');
        const store = await open('secret', given, given.missing);
        await assertFails(() => store.read());
      },
    },
  ];
}
