import { z } from 'zod';
import { isRecord, scalarText, valueAt } from '../../data.ts';
import type { AlertSource } from './alert.ts';
import { isHmacOf } from './signature.ts';

/** A PagerDuty incident has no labels, so these fields of it stand in. */
const LABELS = {
  alertname: 'title',
  service: 'service.summary',
  service_id: 'service.id',
  priority: 'priority.summary',
  urgency: 'urgency',
  incident_key: 'incident_key',
};

const Event = z.object({ id: z.string(), event_type: z.string(), data: z.unknown() });

/** Webhooks v3. Other events than these two are taken and ignored: three refusals disable a subscription. */
export const pagerDuty: AlertSource = {
  Body: z.object({ event: Event }).transform(({ event: { id, event_type, data } }) => {
    if (!isRecord(data) || !['incident.triggered', 'incident.reopened'].includes(event_type)) return [];
    const labels = Object.entries(LABELS).flatMap(([label, path]) => {
      const value = scalarText(valueAt(data, path));
      return value === undefined ? [] : [[label, value] as const];
    });
    return [{ episode: `pagerduty ${id}`, labels: Object.fromEntries(labels), annotations: {} }];
  }),
  // While a secret is being rotated there is one signature for each.
  isSigned: (secret, body, header) =>
    (header('x-pagerduty-signature') ?? '')
      .split(',')
      .some((signature) => isHmacOf(/^\s*v1=(.*)$/.exec(signature)?.[1] ?? '', secret, body)),
};
