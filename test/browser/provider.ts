import { generateKeyPairSync } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import OidcProvider from 'oidc-provider';
import { listen } from '../../src/pods/listen.ts';

export const CLIENT = { client_id: 'firebreak', client_secret: 'known-to-this-test-alone' };

const FORM =
  '<!doctype html><title>Provider</title><form method="post"><input name="account" aria-label="Account"></form>';

/** A real OpenID provider on loopback, at which typing an account's name signs it in. */
export async function startProvider(
  accounts: Record<string, object>,
  returnTo: string,
  onEnd: (close: () => void) => void,
) {
  const server = createServer();
  onEnd(() => server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}`;
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const provider = new OidcProvider(issuer, {
    clients: [{ ...CLIENT, redirect_uris: [returnTo] }],
    jwks: { keys: [privateKey.export({ format: 'jwk' })] },
    cookies: { keys: ['for-this-test'] },
    claims: { email: ['email', 'email_verified'], profile: ['groups'] },
    features: { devInteractions: { enabled: false } },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
  });

  async function interact(request, response) {
    if (request.method === 'GET') return response.writeHead(200, { 'content-type': 'text/html' }).end(FORM);
    const accountId = new URLSearchParams(await text(request)).get('account');
    if (!accounts[accountId])
      return provider.interactionFinished(request, response, { error: 'access_denied' });
    const grant = new provider.Grant({ accountId, clientId: CLIENT.client_id });
    grant.addOIDCScope('openid email profile');
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    return provider.interactionFinished(request, response, result);
  }
  const answer = provider.callback();
  server.on(
    'request',
    (request, response) =>
      void (request.url.startsWith('/interaction/') ? interact : answer)(request, response),
  );
  return issuer;
}
