import { z } from 'zod';
import { alertmanager } from '../../incidents/alerts/alertmanager.ts';
import { datadog } from '../../incidents/alerts/datadog.ts';
import { grafana } from '../../incidents/alerts/grafana.ts';
import { json } from '../../incidents/alerts/json.ts';
import { pagerDuty } from '../../incidents/alerts/pagerduty.ts';
import { Opened, text } from './answers.ts';
import type { Operations } from './operation.ts';

const Received = z.object({ incidents: z.array(Opened), ignored: z.array(text) });

export const HOOKS: Operations = {
  'POST /hooks/alertmanager': {
    summary: "Receive Alertmanager's webhook",
    right: 'incidents.act',
    body: alertmanager.Body,
    answer: Received,
  },
  'POST /hooks/grafana': {
    summary: "Receive Grafana's webhook",
    right: 'incidents.act',
    signature: 'X-Grafana-Alerting-Signature',
    body: grafana.Body,
    answer: Received,
  },
  'POST /hooks/pagerduty': {
    summary: "Receive PagerDuty's webhook",
    right: 'incidents.act',
    signature: 'X-PagerDuty-Signature',
    body: pagerDuty.Body,
    answer: Received,
  },
  'POST /hooks/datadog': {
    summary: "Receive Datadog's webhook",
    right: 'incidents.act',
    body: datadog.Body,
    answer: Received,
  },
  'POST /hooks/json': {
    summary: "Receive any sender's JSON, each value of which is a label named by its path",
    notes: 'Requests with one `Idempotency-Key` are acted on once.',
    right: 'incidents.act',
    body: json.Body,
    answer: Received,
  },
};
