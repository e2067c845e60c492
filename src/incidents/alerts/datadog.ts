import { z } from 'zod';
import type { AlertSource } from './alert.ts';

const Field = z.string().refine((text) => !text.startsWith('$'), 'is a variable that Datadog did not fill');

/** Datadog's payload is a template that its user writes. The manual gives the one that this reads. */
const Payload = z.object({
  alert_cycle_key: Field.min(1),
  alert_transition: Field,
  alert_id: z.string().default(''),
  alert_title: z.string().default(''),
  alert_scope: z.string().default(''),
  tags: z.string().default(''),
});

/** A warning, a recovery and missing data start nothing. */
const FIRING = new Set(['Triggered', 'Re-Triggered']);

export const datadog: AlertSource = {
  Body: Payload.transform(
    ({ alert_cycle_key, alert_transition, alert_id, alert_title, alert_scope, tags }) => {
      if (!FIRING.has(alert_transition)) return [];
      // The scope is the group that fired, so it outranks the monitor's own tags.
      const labels = { ...labelsOf(tags), ...labelsOf(alert_scope), monitor_id: alert_id };
      return [{ episode: `datadog ${alert_cycle_key}`, labels, annotations: { title: alert_title } }];
    },
  ),
};

/** `env:prod, agent:bot` */
function labelsOf(tags: string): Record<string, string> {
  return Object.fromEntries(
    tags.split(',').flatMap((tag) => {
      const [, name, value] = /^([^:]+):(.*)$/s.exec(tag.trim()) ?? [];
      return name === undefined || value === undefined ? [] : [[name, value]];
    }),
  );
}
