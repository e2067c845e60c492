import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import { loadProject, type Project } from '../../config/project.ts';
import { writableStatePath } from '../../config/project-folder.ts';
import { shippedPlugins } from '../../builtins/index.ts';
import { readYamlFile } from '../../config/yaml-file.ts';
import type { Alert } from '../../incidents/alerts/alert.ts';
import { alertmanager } from '../../incidents/alerts/alertmanager.ts';
import { pagerDuty } from '../../incidents/alerts/pagerduty.ts';
import { inputsForRun } from '../../incidents/alerts/triggers.ts';
import { completeInputs } from '../../incidents/inputs.ts';
import type { Opened } from '../../incidents/open.ts';
import { listRunbooks, readRunbook, runbookNamed } from '../../incidents/runbook-files.ts';
import type { ApiClient, Body } from '../../server/api-client.ts';
import { httpClient } from '../../server/http-client.ts';
import { inert } from '../../wording.ts';
import { findServer, requireServer, withApi } from '../api.ts';
import { inputsOf, sinceMsOf } from '../flags.ts';
import { exitWhenFlushed } from '../interrupt.ts';
import { columns, EXIT, type JsonFlag, mark, print, tell } from '../output.ts';
import { follow } from './follow.ts';

type RunRequest = Body<'POST incidents'>;

interface Flags extends JsonFlag {
  input?: string[];
  alert?: string;
  since?: string;
  plan?: boolean;
  detach?: boolean;
}

export async function run(nameOrPath: string, flags: Flags): Promise<void> {
  const project = loadProject();
  const request = await requestOf(project, nameOrPath, flags);
  if (flags.plan) return plan(request, flags);
  if (flags.detach) {
    const opened = await open(requireServer(), request);
    return print(flags, opened, () => opened.id);
  }
  const api = findServer();
  if (api) return follow(api, (await open(api, request)).id, flags);

  const { startServer } = await import('../../server/serve.ts');
  const logFile = writableStatePath(project, 'server.log');
  const server = await startServer(project, { host: '127.0.0.1', port: 0, worker: true, logFile, tell });
  try {
    tell(
      'No server was running, so this command runs one. `firebreak serve` takes the incident up again later.',
    );
    const own = httpClient({ url: server.url, token: process.env.FIREBREAK_TOKEN || server.token });
    const { id } = await open(own, request);
    await Promise.race([follow(own, id, flags), server.failure]);
  } finally {
    await server.stop();
  }
  exitWhenFlushed();
}

/** Reads and checks all that can be, before anything starts. */
async function requestOf(project: Project, nameOrPath: string, flags: Flags): Promise<RunRequest> {
  const sinceMs = sinceMsOf(flags.since);
  const given = inputsOf(flags.input);
  const alerts = flags.alert === undefined ? undefined : readAlerts(flags.alert);
  const isFile = statSync(nameOrPath, { throwIfNoEntry: false })?.isFile();

  // A remote server has runbooks of its own, which this folder may lack.
  if (!isFile && process.env.FIREBREAK_URL) {
    const { runbooks } = await requireServer()('GET runbooks');
    const remote = runbooks.find(({ name }) => name === nameOrPath);
    return {
      runbook: nameOrPath,
      inputs: alerts && remote ? inputsForRun(remote, alerts, given) : given,
      sinceMs,
    };
  }
  const runbook = isFile
    ? readRunbook(project, shippedPlugins(project), resolve(nameOrPath))
    : runbookNamed(project, shippedPlugins(project), nameOrPath);
  const inputs = completeInputs(runbook, alerts ? inputsForRun(runbook, alerts, given) : given);
  const isInProject =
    !isFile ||
    listRunbooks(project, shippedPlugins(project)).some(
      ({ file, error }) => !error && file === resolve(nameOrPath),
    );
  return { runbook: isInProject ? runbook.name : runbook, inputs, sinceMs };
}

function readAlerts(file: string): Alert[] {
  const isPagerDuty = readYamlFile(file, z.object({ event: z.unknown().optional() })).event !== undefined;
  return readYamlFile(file, (isPagerDuty ? pagerDuty : alertmanager).Body);
}

async function open(api: ApiClient, request: RunRequest): Promise<Opened> {
  const opened = await api('POST incidents', { body: request });
  tell(
    opened.outcome === 'opened'
      ? `Opened ${opened.id}.`
      : `Joined ${opened.id}, which has the same runbook and inputs and is still open.`,
  );
  return opened;
}

async function plan(request: RunRequest, flags: Flags): Promise<void> {
  const answer = await withApi((api) => api('POST plans', { body: request }));
  const rows = answer.steps.map((step) => [
    step.error ? mark('fail') : ' ',
    step.id,
    step.owner,
    step.approval === 'none' ? '' : `approval: ${step.approval}`,
    inert(step.plan ?? step.error ?? ''),
  ]);
  print(flags, answer, () => [
    ...columns(rows),
    '',
    ...(answer.joins
      ? [
          `A start would join ${answer.joins}, which is open with the same runbook and inputs, and run none of this anew.`,
        ]
      : []),
    'Nothing was changed.',
  ]);
  if (answer.steps.some(({ error }) => error)) process.exitCode = EXIT.inconclusive;
}
