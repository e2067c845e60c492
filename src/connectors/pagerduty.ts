import type { ConfigOf } from '../config/connectors.ts';
import { readSecret } from '../config/secrets.ts';
import { call } from './http.ts';
import type { Notifier, Site } from './kinds.ts';

const MAX_SUMMARY_CHARACTERS = 1024;

/** PagerDuty's Events API v2. The notice's id is the `dedup_key`, so a retry joins the alert that it opened. */
export function pagerDuty({ url, routingKey }: ConfigOf<'pagerduty'>, { name, root }: Site): Notifier {
  return {
    async send({ id, incident, team, headline, guidance, command, link }) {
      const body = {
        routing_key: readSecret(routingKey, root),
        event_action: 'trigger',
        dedup_key: id,
        payload: {
          summary: headline.slice(0, MAX_SUMMARY_CHARACTERS),
          source: 'firebreak',
          severity: 'critical',
          custom_details: { incident, team, guidance, command },
        },
        links: link ? [{ href: link, text: 'Open the step' }] : [],
      };
      await call(name, url, { method: 'POST', body });
    },
  };
}
