import type { ConfigOf } from '../config/connectors.ts';
import { bearer, call, THROTTLED } from './http.ts';
import type { Notifier, Declaration } from '../plugin/kinds.ts';

/** Posts each notice as JSON, with its id as the idempotency key. */
export function webhook({ url, token }: ConfigOf<'webhook'>, { name, root }: Declaration): Notifier {
  return {
    async send(notice) {
      const headers = { ...bearer(token, root), 'idempotency-key': notice.id };
      await call(name, url, { method: 'POST', headers, body: { version: 1, ...notice }, retryOn: THROTTLED });
    },
  };
}
