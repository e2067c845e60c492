import { describe, expect, test } from 'vitest';
import { InputError } from '../../../src/errors.ts';
import { connector, secret } from '../project.ts';

/** What every issuer must do. `setUp` gives its `config`, and `issue`, which makes a credential behind its back. */
export function issuerSuite(name: string, setUp) {
  describe(`the issuer ${name}`, () => {
    test('a revoked credential is refused, while a minted one works', async () => {
      const { config, issue } = await setUp();
      const issuer = connector('issuer', config);
      const old = await issue();
      expect((await issuer.probe(old)).works).toBe(true);
      const minted = await issuer.mint(crypto.randomUUID());
      await issuer.revoke(old);
      await issuer.revoke(old);
      expect((await issuer.probe(old)).works).toBe(false);
      expect((await issuer.probe(minted)).works).toBe(true);
    });

    test('a retry from another process gets the same credential, and another request gets another', async () => {
      const { config } = await setUp();
      const request = crypto.randomUUID();
      const first = await connector('issuer', config).mint(request);
      expect(await connector('issuer', config).mint(request)).toBe(first);
      expect(await connector('issuer', config).mint(`${request}.next`)).not.toBe(first);
    });

    test('with a wrong token it is refused, and revokes nothing', async () => {
      const { config, issue } = await setUp();
      const old = await issue();
      const issuer = connector('issuer', { ...config, token: secret('wrong') });
      await expect(issuer.mint(crypto.randomUUID())).rejects.toThrow(InputError);
      await expect(issuer.revoke(old)).rejects.toThrow(InputError);
      expect((await connector('issuer', config).probe(old)).works).toBe(true);
    });
  });
}

/** What every secret store must do. `setUp` stores a credential, and gives `config` and settings that are `missing` it. */
export function secretSuite(name: string, setUp) {
  describe(`the secret store ${name}`, () => {
    test.each(['sk-new', '{"password":"p\\"é$&","lease_id":"a/b"}', 'line one\nline two'])(
      'it reads back %j as it was written',
      async (credential) => {
        const { config } = await setUp('sk-old');
        const store = connector('secret', config);
        await store.checkAccess();
        expect(await store.read()).toBe('sk-old');
        await store.write(credential);
        await store.write(credential);
        expect(await connector('secret', config).read()).toBe(credential);
      },
    );

    test('a credential that is not there is an error, never an empty one', async () => {
      const { config, missing } = await setUp('sk-old');
      await expect(connector('secret', { ...config, ...missing }).read()).rejects.toThrow(InputError);
    });
  });
}
