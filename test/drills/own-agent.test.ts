import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { firebreak } from '../support/cli.ts';
import { CONFIG, DRILL, mailerProject, scoreOf } from './small-agent.ts';

const SERVICE = `
import { appendFileSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createGuard } from 'firebreak/guard';

const guard = createGuard({ agent: 'mailer' });
const post = (to) => fetch('https://mail.example/send', { method: 'POST', body: JSON.stringify({ to }) });
const send = guard.tool('send', ({ to }) => post(to).then((reply) => reply.json()));
createServer(async (request, response) => {
  const job = await json(request);
  const version = readFileSync('prompts/mail.production', 'utf8').trim();
  appendFileSync('jobs.log', job.to + ' ' + readFileSync('prompts/mail.v' + version + '.md') + '\\n');
  await guard.run({ input: job, workId: job.to, promptVersion: version }, send).catch(() => (response.statusCode = 503));
  response.end();
}).listen(8099);`;

const SCENARIO = `
name: mail-once
agent:
  command: [node, service.mjs]
  ready: { port: 8099 }
  job: { request: POST /hook, body: { to: reader-$(RUN_ID) } }
  settle: 10ms
services:
  mail: { origin: https://mail.example, routes: { POST /send: { identity: [body.to] } } }
`;

const RUNBOOK = `
name: stop-mailer
inputs: { agent: {} }
steps:
  - { id: halt, owner: on-call, action: halt-tools, with: { agent: $(inputs.agent) } }
  - { id: restore, owner: on-call, action: restore-prompt, with: { agent: $(inputs.agent) } }
  - { id: resume, owner: on-call, action: resume-tools, approval: owner, with: { agent: $(inputs.agent) } }
`;

const FILES = {
  'service.mjs': SERVICE,
  'mail-once.yaml': SCENARIO,
  'runbooks/stop-mailer.yaml': RUNBOOK,
  'firebreak.yaml': `${CONFIG.replace('replicas: 1', 'leaseFor: 2s, prompt: { connector: prompts, name: mail }')}
connectors:
  prompts: { type: prompt-files, path: prompts }`,
  'prompts/mail.v1.md': 'good',
  'prompts/mail.v2.md': 'draft',
  'prompts/mail.production': '1',
  'scenarios/drills/mail.yaml': `${DRILL.replace('agent: mailer', 'agent: ../../mail-once.yaml')}
outage: { prompt: bad, jobs: [{ to: victim }] }
faults: [{ fault: container-restart, at: mail POST /send, when: before-commit, during: outage }]`,
};

test("a scenario's service is drilled unchanged, with a copy of its own prompt files", async () => {
  const root = mailerProject(FILES);
  const result = await firebreak(root, ['drill', 'mail', '--json']);
  expect(result.code, result.stderr + result.stdout).toBe(0);
  expect(scoreOf(result.json(), 'Back in service').verdict).toBe('pass');

  const read = (file: string) => readFileSync(join(root, file), 'utf8').trim();
  const jobs = read('jobs.log').split('\n');
  expect([jobs[0], jobs.at(-1)]).toEqual(['reader-job-1 good', expect.stringMatching(/ good$/)]);
  expect(jobs.filter((job) => job.startsWith('victim'))).toEqual(['victim bad', 'victim bad']);
  expect([read('prompts/mail.production'), read('prompts/mail.v2.md')]).toEqual(['1', 'draft']);
});

test('a drill stops when its agent writes to a host that has no stub, and names it', async () => {
  const agent = "await fetch('https://crm.example/leads', { method: 'POST' });";
  const { code, stderr } = await firebreak(mailerProject({ 'mailer.mjs': agent }), ['drill', 'mail']);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/origin: https:\/\/crm\.example.*POST \/leads/s)]);
});
