import { z } from 'zod';
import { Url } from '../../config/fields.ts';
import { Secret } from '../../config/secrets.ts';
import { defineConnector } from '../../plugin/connector.ts';
import { call, THROTTLED } from '../../plugin/http.ts';
import type { Notifier, Declaration } from '../../plugin/kinds.ts';
import { bearer } from './clients.ts';

const Settings = z.strictObject({ url: Url, token: Secret.optional() });
type Settings = z.infer<typeof Settings>;

export const webhook = defineConnector({ type: 'webhook', settings: Settings, notifier: openNotifier });

/** Posts each notice as JSON, with its id as the idempotency key. */
function openNotifier({ url, token }: Settings, { name, root }: Declaration): Notifier {
  return {
    async send(notice) {
      const headers = { ...bearer(token, root), 'idempotency-key': notice.id };
      await call(name, url, { method: 'POST', headers, body: { version: 1, ...notice }, retryOn: THROTTLED });
    },
  };
}
