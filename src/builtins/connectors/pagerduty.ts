import { z } from 'zod';
import { Url } from '../../config/fields.ts';
import { readSecret, Secret } from '../../config/secrets.ts';
import { defineConnector } from '../../plugin/connector.ts';
import { call, THROTTLED } from '../../plugin/http.ts';
import type { Notifier, Declaration } from '../../plugin/kinds.ts';

const Settings = z.strictObject({
  routingKey: Secret,
  url: Url.default('https://events.pagerduty.com/v2/enqueue'),
});
type Settings = z.infer<typeof Settings>;

export const pagerDuty = defineConnector({ type: 'pagerduty', settings: Settings, notifier: openNotifier });

const MAX_SUMMARY_CHARACTERS = 1024;

/** PagerDuty's Events API v2. An acknowledged alert swallows what joins it, so only retries and reminders do. */
function openNotifier({ url, routingKey }: Settings, { name, root }: Declaration): Notifier {
  return {
    async send({ thread, incident, step, team, headline, guidance, command, link }) {
      const body = {
        routing_key: readSecret(routingKey, root),
        event_action: 'trigger',
        dedup_key: `${incident}/${step}/${team}/${thread}`,
        payload: {
          summary: headline.slice(0, MAX_SUMMARY_CHARACTERS),
          source: 'firebreak',
          severity: 'critical',
          custom_details: { incident, team, guidance, command },
        },
        links: link ? [{ href: link, text: 'Open the step' }] : [],
      };
      await call(name, url, { method: 'POST', body, retryOn: THROTTLED });
    },
  };
}
