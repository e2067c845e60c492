import type { AlertSource } from './alert.ts';
import { alertmanager } from './alertmanager.ts';
import { grafana } from './grafana.ts';
import { pagerDuty } from './pagerduty.ts';

/** Each has the route `/hooks/NAME`. */
export const ALERT_SOURCES: Record<string, AlertSource> = { alertmanager, grafana, pagerduty: pagerDuty };
