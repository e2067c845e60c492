import { folderWith } from '../support/folder.ts';

const AGENT = `
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createGuard } from 'firebreak/guard';

writeFileSync('environment.json', JSON.stringify(process.env));
const post = (url, body) => fetch(url, { method: 'POST', body: JSON.stringify(body) }).then((r) => r.json());
const guard = createGuard({ agent: 'mailer' });
const send = guard.tool('send', ({ to }) => post(process.env.MAIL_URL + '/send', { to }));
for (;;) {
  const { job } = await post(process.env.QUEUE_URL + '/next');
  if (!job) await sleep(20);
  else {
    await guard.run({ input: job, workId: job.id }, send).catch(() => {});
    await post(process.env.QUEUE_URL + '/done/' + job.id);
  }
}`;

export const CONFIG = `
teams:
  on-call: { members: [first-responder], ackWithin: 5m }
  security: { members: [security-lead], ackWithin: 100ms }
agents:
  mailer: { replicas: 1 }
tools:
  send: { identity: [to] }
`;

const RUNBOOK = `
name: stop-mailer
inputs: { agent: {} }
steps:
  - { id: halt, owner: on-call, action: halt-tools, with: { agent: $(inputs.agent) } }
  - { id: drain, owner: security, action: command, with: { run: [touch, drained] } }
  - { id: resume, owner: on-call, action: resume-tools, approval: owner, with: { agent: $(inputs.agent) } }
`;

export const DRILL = `
name: mail
agent: mailer
runbook: stop-mailer
inputs: { agent: mailer }
`;

export const AGENT_FILE = `
name: mailer
command: [node, mailer.mjs]
services:
  mail: { env: MAIL_URL, routes: { POST /send: { identity: [body.to] } } }
queue: { every: 50ms, job: { to: reader-$(job.number) } }
`;

/** A user's project with a small agent, a runbook and a drill called `mail`. */
export function mailerProject(files: Record<string, string> = {}) {
  return folderWith({
    'mailer.mjs': AGENT,
    'firebreak.yaml': CONFIG,
    'runbooks/stop-mailer.yaml': RUNBOOK,
    'scenarios/drills/mail.yaml': DRILL,
    'scenarios/drills/agents/mailer.yaml': AGENT_FILE,
    ...files,
  });
}

export function scoreOf({ scorecard }, name: string) {
  return scorecard.find((score) => score.name === name);
}
