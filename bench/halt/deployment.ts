import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import { loadProject } from '../../src/config/project.ts';
import type { Received } from '../../src/incidents/alerts/triggers.ts';
import type { StepView } from '../../src/incidents/views.ts';
import { type Child, startChild } from '../../src/pods/child.ts';
import { CleanUp } from '../../src/pods/clean-up.ts';
import { withScratchFolder } from '../../src/pods/scratch.ts';
import type { ApiClient } from '../../src/server/api-client.ts';
import { BIN, serve, until } from '../served.ts';

const REPLICAS = fileURLToPath(new URL('replicas.js', import.meta.url));

const agent = '$(inputs.agent)';
const halt = { id: 'halt', action: 'halt-tools', with: { agent } };
const command = (id: string, script: string): object => ({
  id,
  action: 'command',
  with: {
    run: ['sh', '-c', `touch "$FIREBREAK_INCIDENT"; ${script}`],
    verify: ['test', '-e', '$(incident.id)'],
  },
});

const RUNBOOKS = {
  halt: [halt],
  killer: [command('kill', 'kill -9 $PPID'), command('next', 'true')],
  whole: [
    halt,
    { id: 'keep', action: 'preserve-evidence', with: { agent } },
    command('mend', 'true'),
    { id: 'resume', action: 'resume-tools', with: { agent } },
  ],
};

/** A project with a real `firebreak serve`. */
export interface Deployment {
  api: ApiClient;
  temporal: string;
  /** Of `serve` and its Temporal. */
  pids: number[];
  /** Sends Alertmanager's webhook, and gives the incident's id. */
  alert(runbook: keyof typeof RUNBOOKS, agent: string, episode?: string): Promise<string>;
  step(incident: string, id: string): Promise<StepView | undefined>;
  /** Starts replicas in one process, and waits until the agent has `total` live ones. */
  replicas(agent: string, count: number, total?: number): Promise<Child>;
  worker(): Child;
}

export function withDeployment<T>(
  agents: Record<string, { replicas: number }>,
  flags: string[],
  use: (deployment: Deployment) => Promise<T>,
): Promise<T> {
  return withScratchFolder(async (root) => {
    writeProject(root, agents);
    const cleanUp = new CleanUp();
    function start(...args: string[]): Child {
      const child = startChild([process.execPath, ...args], { cwd: root });
      cleanUp.add(() => child.stop());
      return child;
    }
    try {
      const project = loadProject(root);
      const served = await serve(project, ['--port', '0', ...flags]);
      cleanUp.add(() => served.stop());
      const { url, token, api, temporal } = served;
      return await use({
        api,
        temporal: temporal.address,
        pids: [served.pid, temporal.pid],
        async alert(alertname, name, startsAt = randomUUID()) {
          const body = JSON.stringify({
            alerts: [{ status: 'firing', labels: { alertname, agent: name }, startsAt }],
          });
          const response = await fetch(`${url}/hooks/alertmanager`, {
            method: 'POST',
            headers: { authorization: `Bearer ${token}` },
            body,
          });
          const [incident] = ((await response.json()) as Received).incidents;
          if (incident) return incident.id;
          throw new Error('The alert opened no incident.');
        },
        step: async (incident, id) =>
          (await api('GET incidents/:id', { params: { id: incident } })).steps.find((step) => step.id === id),
        async replicas(name, count, total = count) {
          const child = start(REPLICAS, url, token, name, String(count));
          await until(
            async () => (await api('GET agents/:name', { params: { name } })).replicas.length === total,
            500,
          );
          return child;
        },
        worker: () => start(BIN, 'worker'),
      });
    } finally {
      await cleanUp.run();
    }
  });
}

function writeProject(root: string, agents: object): void {
  mkdirSync(join(root, 'runbooks'));
  writeFileSync(join(root, 'firebreak.yaml'), stringify({ agents }));
  for (const [name, steps] of Object.entries(RUNBOOKS)) {
    const runbook = {
      name,
      inputs: { agent: null },
      triggers: [{ alert: { alertname: name }, inputs: { agent: '$(labels.agent)' } }],
      steps: steps.map((step) => ({ owner: 'on-call', ...step })),
    };
    writeFileSync(join(root, 'runbooks', `${name}.yaml`), stringify(runbook));
  }
}
