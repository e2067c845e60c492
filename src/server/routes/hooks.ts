import { readSecret } from '../../config/secrets.ts';
import type { Alert, AlertSource } from '../../incidents/alerts/alert.ts';
import { alertmanager } from '../../incidents/alerts/alertmanager.ts';
import { datadog } from '../../incidents/alerts/datadog.ts';
import { grafana } from '../../incidents/alerts/grafana.ts';
import { json } from '../../incidents/alerts/json.ts';
import { pagerDuty } from '../../incidents/alerts/pagerduty.ts';
import { receiveAlerts } from '../../incidents/alerts/triggers.ts';
import type { Caller } from '../../roles.ts';
import type { Services } from '../context.ts';
import { type Checked, MIB, type Route, route } from '../route.ts';

/** Webhooks. The 2xx is sent only once the incident is committed. */
export const hookRoutes = [
  route('POST /hooks/alertmanager', {
    summary: "Receive Alertmanager's webhook",
    right: 'incidents.act',
    body: alertmanager.Body,
    maxBodyBytes: 16 * MIB,
    handle: receive,
  }),
  route('POST /hooks/grafana', {
    summary: "Receive Grafana's webhook",
    right: 'incidents.act',
    signature: signedBy('grafana', grafana, 'X-Grafana-Alerting-Signature'),
    body: grafana.Body,
    handle: receive,
  }),
  route('POST /hooks/pagerduty', {
    summary: "Receive PagerDuty's webhook",
    right: 'incidents.act',
    signature: signedBy('pagerduty', pagerDuty, 'X-PagerDuty-Signature'),
    body: pagerDuty.Body,
    handle: receive,
  }),
  route('POST /hooks/datadog', {
    summary: "Receive Datadog's webhook",
    right: 'incidents.act',
    body: datadog.Body,
    handle: receive,
  }),
  route('POST /hooks/json', {
    summary: "Receive any sender's JSON, each value of which is a label named by its path",
    notes: 'Requests with one `Idempotency-Key` are acted on once.',
    right: 'incidents.act',
    body: json.Body,
    handle: receive,
  }),
];

function receive({
  services,
  caller,
  body,
  c,
}: Checked<Services, Caller, unknown, unknown, Alert[]>): ReturnType<typeof receiveAlerts> {
  // A sender of plain JSON can say that two requests are one.
  const key = c.req.header('idempotency-key');
  const alerts = body.map((alert) =>
    key && alert.isPayload ? { ...alert, episode: `${caller.name} ${key}` } : alert,
  );
  return receiveAlerts(services, alerts, caller.name);
}

/** Where `hooks` has a sender's secret, a request with no token is known by its signature. */
function signedBy(name: 'grafana' | 'pagerduty', source: AlertSource, header: string): Route['signature'] {
  const error = `The signature is missing, or is not that of hooks.${name} in firebreak.yaml.`;
  return {
    header,
    async check({ project }, c, next) {
      const secret = project.config.hooks[name];
      if (!secret || c.req.header('authorization')) return next();
      const body = Buffer.from(await c.req.arrayBuffer());
      if (!source.isSigned?.(readSecret(secret, project.root), body, (named) => c.req.header(named)))
        return c.json({ error }, 401);
      c.set('caller', { name, role: 'responder' });
      return next();
    },
  };
}
