import type { ConfigOf } from '../config/connectors.ts';
import { readSecret } from '../config/secrets.ts';
import { call, THROTTLED } from './http.ts';
import type { Notifier, Declaration } from '../plugin/kinds.ts';

const MAX_SUMMARY_CHARACTERS = 1024;

/** PagerDuty's Events API v2. An acknowledged alert swallows what joins it, so only retries and reminders do. */
export function pagerDuty({ url, routingKey }: ConfigOf<'pagerduty'>, { name, root }: Declaration): Notifier {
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
