import { z } from 'zod';
import { alertmanager } from '../../incidents/alerts/alertmanager.ts';
import { grafana } from '../../incidents/alerts/grafana.ts';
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
};
