import { InputError, NoAnswerError } from '../../errors.ts';
import { declared } from '../../names.ts';
import type { Inputs } from '../incident.ts';
import { completeInputs, type GivenInputs } from '../inputs.ts';
import { type Opened, openIncidents, type Opening } from '../open.ts';
import type { Runbook } from '../runbook.ts';
import { listRunbooks } from '../runbook-files.ts';
import type { Services } from '../services.ts';
import { fill, referencesIn } from '../../template.ts';
import type { Alert } from './alert.ts';

export interface Received {
  incidents: Opened[];
  /** Why the other alerts started nothing. */
  ignored: string[];
}

/** The inputs that an alert gives a runbook, or nothing if it matches none of its triggers. */
export function inputsFrom({ triggers }: Pick<Runbook, 'triggers'>, alert: Alert): Inputs | undefined {
  const trigger = triggers.find((candidate) =>
    Object.entries(candidate.alert).every(([name, value]) => declared(alert.labels, name) === value),
  );
  const valueOf = (reference: string): string =>
    declared(
      reference.startsWith('labels.') ? alert.labels : alert.annotations,
      reference.replace(/^\w+\./, ''),
    ) ?? '';
  return (
    trigger &&
    Object.fromEntries(
      Object.entries(trigger.inputs).map(([name, template]) => [name, fill(template, valueOf)]),
    )
  );
}

/** Starts or joins an incident for each runbook that an alert triggers. A shipped runbook yields to the project's. */
export async function receiveAlerts(
  services: Services,
  alerts: readonly Alert[],
  sender: string,
): Promise<Received> {
  const files = listRunbooks(services.project, services.plugins);
  const openings: Opening[] = [];
  const ignored = new Set<string>();
  let isInDoubt = false;
  for (const alert of alerts) {
    const matches = files.flatMap(({ runbook, isShipped }) => {
      const inputs = runbook && inputsFrom(runbook, alert);
      return inputs ? [{ runbook, inputs, isShipped }] : [];
    });
    const own = matches.filter(({ isShipped }) => !isShipped);
    if (matches.length === 0) ignored.add('No runbook has a trigger for an alert.');
    isInDoubt ||= own.length === 0 && files.some(({ error, isShipped }) => error && !isShipped);
    for (const { runbook, inputs } of own.length > 0 ? own : matches) {
      try {
        openings.push({
          runbook,
          inputs: completeInputs(runbook, inputs),
          startedBy: sender,
          alert: alert.isPayload ? namedBy(runbook, alert) : alert,
        });
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        ignored.add(`An alert lacks a label that its trigger uses: ${error.message}`);
      }
    }
  }

  const opened = await openIncidents(services, openings);
  for (const reason of ignored) services.log.warn({ sender }, reason);
  if (isInDoubt) {
    // A 5xx makes Alertmanager send it again, and what was opened above is then a duplicate.
    const message = 'A runbook that may be meant for this alert cannot be read. Run `firebreak check`.';
    services.log.error({ sender }, message);
    throw new NoAnswerError(message);
  }
  return {
    incidents: opened.filter(({ id }, index) => opened.findIndex((other) => other.id === id) === index),
    ignored: [...ignored],
  };
}

function namedBy({ triggers }: Runbook, alert: Alert): Alert {
  const names = triggers.flatMap((trigger) => [
    ...Object.keys(trigger.alert),
    ...Object.values(trigger.inputs)
      .flatMap(referencesIn)
      .map((reference) => reference.replace(/^labels\./, '')),
  ]);
  return {
    ...alert,
    labels: Object.fromEntries(Object.entries(alert.labels).filter(([name]) => names.includes(name))),
  };
}

/** The one set of inputs that a file of alerts gives a runbook that a person chose. */
export function inputsForRun(
  runbook: Pick<Runbook, 'name' | 'inputs' | 'triggers'>,
  alerts: readonly Alert[],
  given: GivenInputs,
): GivenInputs {
  if (alerts.length === 0)
    throw new InputError('The file has no firing alert, and a resolved one starts nothing.');
  const sameNames = ({ labels }: Alert): Inputs =>
    Object.fromEntries(Object.entries(labels).filter(([name]) => declared(runbook.inputs, name)));
  const triggered = alerts.map((alert) => inputsFrom(runbook, alert)).filter((found) => found !== undefined);
  const found = triggered.length > 0 ? triggered : alerts.map(sameNames);
  const inputs: GivenInputs = {};
  for (const [name, { many }] of Object.entries(runbook.inputs)) {
    const values = [...new Set(found.map((one) => one[name] ?? ''))];
    if (values.length > 1 && !many && !declared(given, name))
      throw new InputError(
        `The alerts differ on the input "${name}". Choose one with --input ${name}=VALUE.`,
      );
    if (values.some(Boolean)) inputs[name] = values.join('\n');
  }
  return { ...inputs, ...given };
}
