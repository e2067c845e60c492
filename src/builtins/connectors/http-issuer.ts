import { z } from 'zod';
import { Url } from '../../config/fields.ts';
import { Secret } from '../../config/secrets.ts';
import { jsonOrText } from '../../data.ts';
import { defineConnector } from '../../plugin/connector.ts';
import { call, PASSING_FAULTS, THROTTLED } from '../../plugin/http.ts';
import type { Issuer, Declaration } from '../../plugin/kinds.ts';
import { bearer } from './clients.ts';

const Settings = z.strictObject({ mint: Url, revoke: Url, probe: Url, token: Secret });
type Settings = z.infer<typeof Settings>;

export const httpIssuer = defineConnector({ type: 'http-issuer', settings: Settings, issuer: openIssuer });

const Minted = z.object({ key: z.string().min(1) });
const Scopes = z.object({ scopes: z.array(z.string().max(128)).max(200) }).catch({ scopes: [] });
const REFUSED = [401, 403];

/** Any issuer behind three addresses: one that mints, one that revokes, and one that needs a valid key. */
function openIssuer(config: Settings, { name, root }: Declaration): Issuer {
  return {
    async mint(requestId) {
      const headers = { ...bearer(config.token, root), 'idempotency-key': requestId };
      const request = { method: 'POST', headers, body: {}, retryOn: PASSING_FAULTS };
      return (await call(name, config.mint, request)).as(Minted).key;
    },
    async revoke(key) {
      const headers = bearer(config.token, root);
      await call(name, config.revoke, { method: 'POST', headers, body: { key }, retryOn: THROTTLED });
    },
    async probe(key) {
      const headers = { authorization: `Bearer ${key}` };
      const { status, text } = await call(name, config.probe, {
        headers,
        accept: REFUSED,
        retryOn: PASSING_FAULTS,
      });
      return { works: !REFUSED.includes(status), ...Scopes.parse(jsonOrText(text)) };
    },
  };
}
