// Uses a release as a team would, and saves its folder with all that its API then said, for `releases.test.ts`.
// Usage: node test/upgrade/record.mjs BUILT_RELEASE
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { zipSync } from 'fflate';

const FILES = {
  'firebreak.yaml': `
teams: { on-call: { members: [responder] } }
connectors:
  prompts: { type: prompt-files, path: prompts }
  exports: { type: folder, path: exports }
agents:
  bot:
    prompt: { connector: prompts, name: support, label: production }
    stores: [exports]
    input: { customer: pseudonym }
  other: {}
tools:
  refund: { identity: [customer], args: { customer: reference }, result: { id: reference } }
`,
  'prompts/support.v1': 'Be careful.',
  'prompts/support.v2': 'Be generous.',
  'prompts/support.production': '2',
  'exports/c-3.txt': 'A letter.',
};

const release = resolve(process.argv[2]);
const bin = join(release, 'dist/src/cli/main.js');
const root = mkdtempSync(join(tmpdir(), 'firebreak-release-'));
for (const [name, text] of Object.entries(FILES)) {
  mkdirSync(dirname(join(root, name)), { recursive: true });
  writeFileSync(join(root, name), text);
}

const firebreak = (...args) => promisify(execFile)(process.execPath, [bin, ...args], { cwd: root });

async function until(isSo) {
  while (!(await isSo())) await sleep(200);
}

const server = spawn(process.execPath, [bin, 'serve', '--port', '0'], { cwd: root, stdio: 'ignore' });
process.on('exit', () => server.kill());
await until(() => existsSync(join(root, '.firebreak/server.json')));
const { url, token: admin } = JSON.parse(readFileSync(join(root, '.firebreak/server.json'), 'utf8'));

async function api(path, body, token = admin) {
  const response = await fetch(`${url}/api/v1/${path}`, {
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
    headers: { authorization: `Bearer ${token}` },
  });
  if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
  return response.json();
}

const tokens = {};
for (const role of ['responder', 'reviewer', 'viewer', 'agent'])
  tokens[role] = (await api('tokens', { name: role === 'agent' ? 'bot' : role, role })).token;
await firebreak('token', 'revoke', (await api('tokens')).tokens.find(({ name }) => name === 'viewer').id);

const { createGuard } = await import(join(release, 'dist/src/guard/index.js'));
const guard = createGuard({ agent: 'bot', project: root, server: { url, token: tokens.agent } });
let refunds = 0;
const { refund } = guard.tools({ refund: () => ({ id: `re_${++refunds}` }) });
const traces = [];
for (const customer of ['c-1', 'c-1', 'c-2', 'c-3'])
  await guard.run(
    { input: { customer }, workId: customer, promptVersion: '2' },
    async (input, { traceId }) => {
      traces.push(traceId);
      await refund(input);
    },
  );
await until(async () => (await api('traces?purpose=audit')).traces.length === traces.length);

await firebreak('dataset', 'add', traces[0]);
const [{ id: caseId }] = (await api('cases')).cases;
await api('cases/confirm', { ids: [caseId] }, tokens.reviewer);
await firebreak('dataset', 'pin');
await api('holds', { owner: 'legal', reason: 'A claim.', scope: { subject: 'c-2' } });
await firebreak('purge', '--subject', 'c-3', '--yes');

const { id: incident } = await api('incidents', { runbook: 'bad-prompt', inputs: { agent: 'bot' } });
await until(() => readFileSync(join(root, 'prompts/support.production'), 'utf8').trim() === '1');
guard.reportPrompt('1');
await until(async () => (await api(`incidents/${incident}`)).steps[3].state === 'waiting');
await api('agents/other/halt', { scope: ['refund'] }, tokens.responder);
await guard.close();
await firebreak('backup', 'backup.db');

const [{ id: purge }] = (await api('purges')).receipts;
const said = {};
for (const path of [
  'agents',
  'tokens',
  'holds',
  'cases',
  `cases/${caseId}?purpose=audit`,
  `purges/${purge}`,
  'traces?purpose=audit',
  ...traces.slice(0, -1).map((id) => `traces/${id}?purpose=audit`),
  ...['', '/effects', '/effects/revealed', '/evidence'].map((part) => `incidents/${incident}${part}`),
  'audit?limit=1000',
])
  said[path] = await api(path);
server.kill();
await once(server, 'exit');

const kept = readdirSync(root, { recursive: true, withFileTypes: true })
  .filter((entry) => entry.isFile())
  .map((entry) => relative(root, join(entry.parentPath, entry.name)))
  .filter((name) => !name.startsWith('.firebreak') || /(firebreak\.db|\.key)$/.test(name));
const record = { at: Date.now(), tokens, incident, purge, purgedTrace: traces.at(-1), said };
const { version } = JSON.parse(readFileSync(join(release, 'package.json'), 'utf8'));
writeFileSync(
  join(import.meta.dirname, `${version}.zip`),
  zipSync({
    ...Object.fromEntries(kept.map((name) => [name, readFileSync(join(root, name))])),
    'record.json': Buffer.from(JSON.stringify(record)),
  }),
);
rmSync(root, { recursive: true });
