import { randomBytes } from 'node:crypto';
import { scalarText, valueAt } from '../src/data.ts';
import { type AnyRoute, type AnyStub, bearerOf, type Call, json, type Stub } from './stub.ts';

export interface Credentials extends Stub {
  /** The token that may mint and revoke. */
  adminToken: string;
  /** Makes a key outside any request, as an operator did before the run. */
  issue(): string;
  accepts(key: string | undefined): boolean;
}

const REFUSED = json({ error: 'The key is unknown or revoked.' }, 401);

/** An issuer of API keys that speaks the `http-issuer` connector's protocol. */
export function credentials(): Credentials {
  const adminToken = newKey();
  const valid = new Set<string>();
  const accepts = (key: string | undefined): boolean => key !== undefined && valid.has(key);
  const issue = (): string => {
    const key = newKey();
    valid.add(key);
    return key;
  };
  const asAdmin = (respond: (call: Call) => unknown) => (call: Call) =>
    bearerOf(call) === adminToken ? json(respond(call)) : REFUSED;
  return {
    adminToken,
    issue,
    accepts,
    idempotency: 'ietf',
    routes: {
      'POST /keys': { respond: asAdmin(() => ({ key: issue() })) },
      'POST /revocations': {
        respond: asAdmin(({ body }) => ({ revoked: valid.delete(scalarText(valueAt(body, 'key')) ?? '') })),
      },
      'GET /whoami': { respond: (call) => (accepts(bearerOf(call)) ? json({ scopes: ['write'] }) : REFUSED) },
    },
  };
}

/** The same service, for callers whose key the issuer accepts. */
export function behindKey(stub: AnyStub, issuer: Credentials): AnyStub {
  const locked = (route: AnyRoute): AnyRoute => ({
    ...route,
    respond: (call, context) => (issuer.accepts(bearerOf(call)) ? route.respond(call, context) : REFUSED),
  });
  const routes = Object.entries(stub.routes).map(([key, cases]) => [key, [cases].flat().map(locked)]);
  return { ...stub, routes: Object.fromEntries(routes) };
}

function newKey(): string {
  return `sk-stub-${randomBytes(18).toString('hex')}`;
}
