import { NoAnswerError } from '../errors.ts';
import type { Received } from '../incidents/alerts/triggers.ts';
import type { Drill } from './drill-file.ts';
import type { DrillStage } from './stage.ts';

/** Starts the runbook as Alertmanager would, over its webhook, and gives the incident's id. */
export async function raiseAlert(
  { alert: labels, runbook, inputs }: Drill,
  stage: DrillStage,
): Promise<string> {
  if (!labels) return (await stage.asAdmin('POST incidents', { body: { runbook: runbook.name, inputs } })).id;
  const alerts = [{ status: 'firing', labels, annotations: {}, startsAt: new Date().toISOString() }];
  const response = await fetch(`${stage.server.url}/hooks/alertmanager`, {
    method: 'POST',
    headers: { authorization: `Bearer ${await stage.tokenFor('alertmanager', 'responder')}` },
    body: JSON.stringify({ version: '4', status: 'firing', receiver: 'firebreak', alerts }),
  });
  const received: Partial<Received> = JSON.parse(await response.text());
  const id = received.incidents?.[0]?.id;
  if (id) return id;
  throw new NoAnswerError(`The drill's alert opened no incident (HTTP ${response.status}).`);
}
