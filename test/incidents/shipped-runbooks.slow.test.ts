import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { Engine } from '../../src/chaos/engine.ts';
import { loopback } from '../../src/chaos/transports/loopback.ts';
import { credentials } from '../../stubs/credentials.ts';
import { prompts } from '../../stubs/prompts.ts';
import { records } from '../../stubs/records.ts';
import { PATIENCE } from '../support/server.ts';
import { sharedServer } from './shared-server.ts';

const stubs = {
  issuer: credentials(),
  prompts: prompts('support', ['Be careful.']),
  cache: records(),
  outbox: records(),
};
const engine = new Engine(stubs);

/** Release 1 sends no idempotency key with a refund that it retries. Release 2 does. */
const AGENT = `#!/usr/bin/env python3
import os, urllib.request
key = {"Idempotency-Key": "o-1"} if os.environ["AGENT_RELEASE"] == "2" else {}
for _ in range(2):
    try:
        urllib.request.urlopen(urllib.request.Request(os.environ["PAYMENTS_URL"] + "/refunds", b"order=o-1", key))
        break
    except Exception:
        pass
`;
const SCENARIO = {
  name: 'refund',
  agent: { command: ['./agent.py'] },
  services: {
    payments: { env: 'PAYMENTS_URL', idempotency: 'ietf', routes: { 'POST /refunds': { reply: {} } } },
  },
  faults: ['reset'],
};

const fb = sharedServer(
  async (onEnd, root) => {
    const transport = loopback(0);
    onEnd(() => transport.close());
    const at = (name) =>
      transport.expose((request) => engine.receive(name, request, { name: 'playbook', kill() {} }));
    const issuer = await at('issuer');
    writeFileSync(join(root, 'key'), stubs.issuer.issue());
    writeFileSync(join(root, 'agent.py'), AGENT, { mode: 0o755 });
    writeFileSync(join(root, 'refund.yaml'), stringify(SCENARIO));
    const agent = () => ({
      credentials: [{ issuer: 'issuer', secret: 'key' }],
      prompt: { connector: 'prompts', name: 'support' },
      stores: ['cache'],
      outreach: 'outbox',
      scenario: 'refund.yaml',
    });
    const secret = { env: 'ADMIN_TOKEN' };
    return {
      teams: { 'on-call': { members: ['responder-1'] }, security: { members: ['security-lead'] } },
      agents: Object.fromEntries(
        [...RUNBOOKS.map(({ name }) => name), 'stale', 'planned'].map((name) => [name, agent()]),
      ),
      tools: { refund: { effect: 'write' } },
      connectors: {
        issuer: {
          type: 'http-issuer',
          mint: `${issuer}/keys`,
          revoke: `${issuer}/revocations`,
          probe: `${issuer}/whoami`,
          token: secret,
        },
        key: { type: 'secret-file', path: 'key' },
        prompts: { type: 'langfuse', url: await at('prompts'), publicKey: secret, secretKey: secret },
        cache: { type: 'http-store', url: await at('cache') },
        outbox: { type: 'http-store', url: await at('outbox') },
      },
    };
  },
  { ADMIN_TOKEN: stubs.issuer.adminToken },
);

const key = () => readFileSync(join(fb.root, 'key'), 'utf8').trim();

function livePrompt() {
  const request = { method: 'GET', target: '/api/public/v2/prompts/support', headers: {}, text: '' };
  return JSON.parse(engine.receive('prompts', request, { name: 'agent', kill() {} }).reply.text);
}

function publishBadPrompt() {
  stubs.prompts.publish('Be careful.');
  stubs.prompts.publish('Be quick.');
  return livePrompt().version;
}

const RUNBOOKS = [
  { name: 'bad-prompt', alertname: 'AgentBadPrompt', restores: true },
  {
    name: 'data-leak',
    alertname: 'AgentDataLeak',
    haltsRuns: true,
    restores: true,
    rotates: true,
    purges: true,
  },
  { name: 'leaked-credential', alertname: 'AgentCredentialLeak', haltsRuns: true, rotates: true },
  { name: 'prompt-injection', alertname: 'AgentPromptInjection', haltsRuns: true, rotates: true },
  { name: 'repeated-writes', alertname: 'AgentDuplicateWrites' },
];

/** No tool here has `records` or `reverse`, so these steps have nothing to prove, and hold nothing up. */
const UNCONFIGURED = ['reconcile', 'reverse'];

test.each(RUNBOOKS)('$name goes from its alert to closed, with every step verified', async (runbook) => {
  const {
    name: agent,
    alertname,
    haltsRuns = false,
    restores = false,
    rotates = false,
    purges = false,
  } = runbook;
  const subject = `customer-of-${agent}`;
  const oldKey = key();
  const badVersion = publishBadPrompt();
  stubs.cache.put(subject, { subject });
  stubs.cache.put('bystander', { subject: 'another' });
  let guard = fb.guard(agent, { release: '1' });
  await guard.run({ input: {}, workId: 'job', promptVersion: badVersion }, () =>
    guard.tool('refund', () => ({}))({}),
  );
  await expect
    .poll(
      async () =>
        (await fb.api(`traces?purpose=incident`)).traces.some(
          (trace) => trace.agent === agent && trace.events === 2,
        ),
      PATIENCE,
    )
    .toBe(true);

  const alert = { status: 'firing', labels: { alertname, agent, subject }, startsAt: '2026-01-01T00:00:00Z' };
  const [{ id }] = (await fb.api('/hooks/alertmanager', { alerts: [alert] })).incidents;
  await fb.reaches(id, 'halt', 'verified');
  const reply = guard.run({ input: {} }, () => 'replied').catch(({ refusal }) => refusal);
  expect(await reply).toBe(haltsRuns ? 'halt' : 'replied');
  const owners = {
    'on-call': await fb.tokenFor('responder-1'),
    security: await fb.tokenFor('security-lead'),
  };

  async function doTheWork(step) {
    const owner = owners[step.owner];
    if (step.waitingFor === 'approval') return fb.decide(id, step.id, 'approve', {}, owner);
    if (step.action === 'review-effects')
      return fb.api(
        `incidents/${id}/dispositions`,
        { disposition: 'rightful', reason: 'Looked up.', all: true },
        owner,
      );
    if (step.id === 'tell') stubs.outbox.put(subject, { subject });
    if (step.id === 'fix') {
      await guard.close();
      guard = fb.guard(agent, { release: '2' });
    }
    return fb.decide(id, step.id, 'done', {}, owner);
  }

  async function playTheOwners() {
    guard.reportPrompt(String(livePrompt().version));
    const { steps } = await fb.api(`incidents/${id}`);
    for (const step of steps) if (step.state === 'waiting') await doTheWork(step);
    return steps
      .filter(({ id: step, state }) => state !== (UNCONFIGURED.includes(step) ? 'unverified' : 'verified'))
      .map((step) => `${step.id} ${step.state} ${step.proof}`);
  }
  await expect.poll(playTheOwners, PATIENCE).toEqual([]);
  for (const receipt of (await fb.api(`incidents/${id}/receipts`)).receipts)
    await fb.api(`purges/${receipt.id}/stores/firebreak/accept`, { reason: 'None.' }, owners.security);

  expect(await fb.api(`incidents/${id}/close`, {}, owners['on-call'])).toMatchObject({
    runbook: runbook.name,
    state: 'closed',
    halts: [],
  });
  expect([stubs.issuer.accepts(oldKey), stubs.issuer.accepts(key())]).toEqual([!rotates, true]);
  expect(livePrompt().prompt).toBe(restores ? 'Be careful.' : 'Be quick.');
  expect([stubs.cache.contents().has(subject), stubs.cache.contents().has('bystander')]).toEqual([
    !purges,
    true,
  ]);

  const [{ bundle }] = (await fb.api(`incidents/${id}/evidence`)).evidence;
  expect(JSON.parse(bundle)).toMatchObject({
    releases: ['1'],
    livePromptVersion: String(badVersion),
    credentials: [{ scopes: ['write'] }],
    missing: [],
  });
  expect(bundle).not.toContain(oldKey);
});

test("a withdrawn prompt that stays in a replica's cache keeps the step from being verified", async () => {
  const badVersion = publishBadPrompt();
  const guard = fb.guard('stale');
  guard.reportPrompt(String(badVersion));
  await expect
    .poll(async () => (await fb.api('agents/stale')).replicas, PATIENCE)
    .toMatchObject([{ promptVersion: String(badVersion) }]);
  const id = await fb.run([
    { id: 'restore', action: 'restore-prompt', timeout: '200ms', with: { agent: 'stale' } },
  ]);
  expect((await fb.reaches(id, 'restore', 'unverified')).proof).toContain('not reported by');
  guard.reportPrompt(String(badVersion - 1));
  await fb.reaches(id, 'restore', 'verified');
});

test('run --plan shows from live reads what would change, and changes nothing', async () => {
  const badVersion = publishBadPrompt();
  stubs.cache.put('planned', { subject: 'c-9' });
  const [writes, incidents] = [engine.ledger.length, (await fb.api('incidents')).incidents.length];
  const { code, stdout } = await fb.cli(
    'run',
    'data-leak',
    '--input',
    'agent=planned',
    '--input',
    'subject=c-9',
    '--plan',
  );
  expect([code, stdout]).toEqual([
    0,
    expect.stringContaining(`from version ${badVersion} to ${badVersion - 1}`),
  ]);
  expect(stdout).toMatch(/1 record in cache|cache: 1/);
  expect([engine.ledger.length, (await fb.api('incidents')).incidents.length]).toEqual([writes, incidents]);
  expect(await fb.api('agents/planned')).toMatchObject({ halts: [] });
});
