import { z } from 'zod';
import { Text } from '../../config/fields.ts';
import { canonical } from '../../digest.ts';
import type { AlertSource } from './alert.ts';

const Labels = z
  .record(z.string(), Text)
  .nullish()
  .transform((labels) => labels ?? {});

const Entry = z.object({
  status: z.enum(['firing', 'resolved']),
  labels: Labels,
  annotations: Labels,
  startsAt: z.string(),
  fingerprint: z.string().optional(),
});

/** A firing body can hold resolved alerts, and its common labels can be wrong, so each alert is read alone. */
export const alertmanager: AlertSource = {
  Body: z.object({ alerts: z.array(Entry).max(10_000) }).transform(({ alerts }) =>
    alerts
      .filter(({ status }) => status === 'firing')
      .map(({ labels, annotations, startsAt, fingerprint }) => ({
        episode: `${fingerprint ?? canonical(labels)} ${startsAt}`,
        labels,
        annotations,
      })),
  ),
};
