import type { AlertSource } from './alert.ts';
import { alertmanager } from './alertmanager.ts';
import { datadog } from './datadog.ts';
import { grafana } from './grafana.ts';
import { json } from './json.ts';
import { pagerDuty } from './pagerduty.ts';

/** Each has the route `/hooks/NAME`. */
export const ALERT_SOURCES: Record<string, AlertSource> = {
  alertmanager,
  grafana,
  pagerduty: pagerDuty,
  datadog,
  json,
};
