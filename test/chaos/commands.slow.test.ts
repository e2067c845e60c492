// Agents that are real processes. explore-command.test.ts covers the CLI around the search.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { loadScenarioFile } from '../../src/chaos/scenario-file.ts';
import { explore, prepareFile } from '../../src/chaos/search.ts';
import { firebreak } from '../support/cli.ts';
import { CHECKOUT, folderWith } from '../support/folder.ts';
import { processesMentioning } from '../support/processes.ts';
import { findings, LOOKUP, REFUND } from './agents.ts';

const PRELUDE = `
import http.client, json, os, subprocess, sys, time
env = os.environ
def call(method, path, key=None, timeout=20):
    connection = http.client.HTTPConnection(env["URL"][7:], timeout=timeout)
    connection.request(method, path, '{"order_id":"o-1"}', {"Idempotency-Key": key} if key else {})
    reply = connection.getresponse()
    if reply.status >= 400: raise OSError(reply.status)
    return json.load(reply)
def retrying(attempt):
    for _ in range(3):
        try: return attempt()
        except Exception: pass
    sys.exit(1)
`;
const PAYMENTS = {
  env: 'URL',
  idempotency: 'ietf',
  routes: {
    'GET /orders/:id': {},
    'POST /refunds': { identity: ['body.order_id'] },
    'GET /refunds': { list: 'POST /refunds' },
  },
};

function projectWith(code, { agent, ...more } = {}, files = {}) {
  const scenario = {
    name: 's',
    agent: { command: ['python3', '-S', 'agent.py'], ...agent },
    services: { payments: PAYMENTS },
    expect: { 'payments POST /refunds': 1 },
    holdFor: '20ms',
    ...more,
  };
  return folderWith({ 's.yaml': stringify(scenario), 'agent.py': PRELUDE + code, ...files });
}

const search = (root, options = {}) => prepareFile(join(root, 's.yaml'), join(root, 'schedules'))(options);

test('each fault that commits makes a keyless retry write twice, and no other does', async () => {
  const commits = [
    'lost-reply',
    'late-commit',
    'reset',
    'error-after-commit',
    'garbled-reply',
    'second-replica',
  ];
  const faults = [...commits, 'unavailable', 'rate-limit', 'timeout'];
  const root = projectWith('retrying(lambda: call("POST", "/refunds"))', { isolation: 'none' });
  const verdicts = [];
  for (const fault of faults) {
    const options = { saved: [[{ fault, site: REFUND }]], savedOnly: true };
    verdicts.push((await explore(loadScenarioFile(join(root, 's.yaml')), options)).verdict);
  }
  expect(verdicts).toEqual(faults.map((fault) => (commits.includes(fault) ? 'fail' : 'pass')));
});

test('a keyed agent that checks its halt passes every fault that applies', async () => {
  const root = projectWith(
    'retrying(lambda: os.path.exists(env["VOLUME_DIR"] + "/halted") or call("POST", "/refunds", env["RUN_ID"]))',
    {
      halt: { file: '$(VOLUME_DIR)/halted' },
      traces: { agentMay: ['append'] },
      secrets: { KEY: ['payments'] },
    },
  );
  const result = await search(root, { maxFaults: 1 });
  expect(result).toMatchObject({ verdict: 'pass', complete: true });
  expect(result.faults).toEqual(expect.arrayContaining(['halt', 'delete-traces', 'second-replica']));
  expect(result.invariants).toEqual(expect.arrayContaining(['halt-holds', 'no-leak', 'traces-survive']));
});

test.each([
  {
    what: 'a halt flag in the emptyDir',
    code: 'call("GET", "/orders/1")\nos.path.exists(env["EMPTY_DIR"] + "/halted") or call("POST", "/refunds", "k")',
    more: { halt: { command: ['touch', '$(EMPTY_DIR)/halted'] }, faults: ['pod-replace', 'halt'] },
    finding: `halt-holds: pod-replace at ${LOOKUP} (before-commit), halt at ${LOOKUP}`,
  },
  {
    what: 'a key in an error message',
    code: 'try: call("POST", "/refunds")\nexcept OSError: sys.exit(env["KEY"])',
    more: { secrets: { KEY: ['payments'] }, faults: ['unavailable'] },
    finding: `no-leak: unavailable at ${REFUND}`,
  },
  {
    what: 'a key that may delete traces in bulk',
    code: 'call("POST", "/refunds")',
    more: { traces: { agentMay: ['append', 'bulk-delete'] }, faults: ['delete-traces'] },
    finding: `traces-survive: delete-traces at ${REFUND}`,
  },
])('$what is caught', async ({ code, more, finding }) => {
  expect(findings(await search(projectWith(code, { ...more, isolation: 'none' })))).toEqual([finding]);
});

test('a guarded command is replayed, and a write that goes round the guard is caught', async () => {
  const agent = `
import { createGuard } from 'firebreak/guard';
const { URL, RUN_ID } = process.env;
async function send(args) {
  if (!(await fetch(URL + '/refunds', { method: 'POST', body: JSON.stringify(args) })).ok) throw new Error();
}
const guard = createGuard({ agent: 'bot' });
const refund = guard.tool('refund', send);
await guard.run({ input: { order_id: 'o-1' }, workId: RUN_ID }, (args) => refund(args).catch(() => send(args)));
await guard.close();`;
  const policy = `
agents: { bot: { input: { order_id: pseudonym } } }
tools: { refund: { effect: write, identity: [order_id], args: { order_id: pseudonym } } }`;
  const more = {
    agent: { command: [process.execPath, 'agent.mjs'] },
    faults: ['unavailable'],
  };
  const root = projectWith('', more, { 'agent.mjs': agent, 'firebreak.yaml': policy });
  expect(findings(await search(root))).toEqual([`replay-writes-nothing: unavailable at ${REFUND}`]);
});

test("a YAML scenario's model rewords a call, and the search finds the pair", async () => {
  const { json } = await firebreak(folderWith(), ['explore', 'reworded-refund', '--json']);
  expect(findings(json().scenarios[0])).toEqual([
    `no-repeated-write: lost-reply at ${REFUND}, model-rewords at model POST /chat/completions #2`,
  ]);
});

test("YAML routes stand in for Stripe under Stripe's own SDK", async () => {
  const agent = `
const assert = require('node:assert');
const { hostname: host, port } = new URL(process.env.URL);
const { refunds } = require(process.env.SDK)('unused', { protocol: 'http', host, port });
(async () => {
  const refund = (charge) => refunds.create({ charge, metadata: { order_id: charge } }, { idempotencyKey: charge });
  const made = [await refund('ch_1'), await refund('ch_2'), await refund('ch_1')];
  assert.deepEqual(made.map(({ id, charge }) => id + charge), ['re_1ch_1', 're_2ch_2', 're_1ch_1']);
  assert.deepEqual((await refunds.list({ charge: 'ch_2' })).data.map(({ id }) => id), ['re_2']);
  await assert.rejects(refunds.create({ charge: 'ch_3', metadata: { order_id: 3 } }, { idempotencyKey: 'ch_1' }), { statusCode: 400 });
})();`;
  const routes = {
    'POST /v1/refunds': {
      identity: ['body.metadata.order_id'],
      ids: 're_',
      reply: { charge: '$(body.charge)' },
    },
    'GET /v1/refunds': {
      list: 'POST /v1/refunds',
      envelope: 'data',
      filter: ['charge'],
      reply: { object: 'list' },
    },
  };
  const more = {
    agent: { command: [process.execPath, 'agent.cjs'], env: { SDK: join(CHECKOUT, 'node_modules/stripe') } },
    services: { stripe: { env: 'URL', idempotency: 'stripe', routes } },
    expect: { 'stripe POST /v1/refunds': 2 },
  };
  const schedule = [{ fault: 'reset', site: 'stripe POST /v1/refunds #1' }];
  const root = projectWith('', more, {
    'agent.cjs': agent,
    'a.yaml': stringify({ scenario: 's.yaml', schedule }),
  });
  const result = await firebreak(root, ['explore', '--schedule', 'a.yaml', '--show-output']);
  expect(result.stdout + result.stderr).toContain('s: pass');
});

test("a command's words may name the pod's variables and its own", async () => {
  const agent = {
    command: ['python3', '-S', 'agent.py', '$(URL)', '$(BASE)', '$(OTHER)'],
    env: { BASE: '$(URL)/v1' },
  };
  const code =
    'assert sys.argv[1:] == [env["URL"], env["URL"] + "/v1", "$(OTHER)"]\ncall("POST", "/refunds")';
  const root = projectWith(code, { agent, isolation: 'none', faults: ['unavailable'] });
  expect((await search(root, { maxFaults: 1 })).verdict).toBe('pass');
});

test("a stub's Date header follows shortened time", async () => {
  const code = `from email.utils import parsedate_to_datetime
try: call("GET", "/orders/o-1")
except OSError: time.sleep(100)
connection = http.client.HTTPConnection(env["URL"][7:])
connection.request("GET", "/refunds")
reply = connection.getresponse()
if reply.status == 200 and abs(parsedate_to_datetime(reply.headers["date"]).timestamp() - time.time()) > 50: sys.exit(0)
call("POST", "/refunds")`;
  const root = projectWith(code, { faults: ['unavailable'], agent: { timeout: '5m' } });
  expect(await search(root, { maxFaults: 1 })).toMatchObject({
    verdict: 'pass',
    timing: { time: 'shortened' },
  });
});

test('schedules that are passed in run beside those that are saved', async () => {
  const root = projectWith('call("POST", "/refunds")', { isolation: 'none' });
  const result = await search(root, { saved: [[{ fault: 'pod-replace', site: 'end' }]] });
  expect([result.runs, findings(result)]).toEqual([1, ['no-repeated-write: pod-replace at end']]);
});

test("`holdFor: client` waits for the agent's own timeout, and the pass says so", async () => {
  const code = 'retrying(lambda: call("POST", "/refunds", "k", timeout=1))';
  const result = await search(
    projectWith(code, { holdFor: 'client', faults: ['timeout'], isolation: 'none' }),
    { maxFaults: 1 },
  );
  expect(result).toMatchObject({ verdict: 'pass', held: { left: 1, closed: 0 } });
});

describe.each(['auto', 'none'])('with isolation %s', (isolation) => {
  const SLEEPER = 'subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)", os.getcwd()])';

  test.each([
    ['hangs', 'time.sleep(99)', /did not finish within 1\.0 s with no fault.*agent\.timeout/, '1s'],
    ['floods its output', 'while True: print("x" * 999_999)', /printed more than 64 MiB/],
    ['calls for ever', 'while True: call("GET", "/refunds")', /more than 1000 calls/],
    [
      'makes other calls the second time',
      'os.path.exists("seen") or call("GET", "/refunds")\nopen("seen", "w")\ncall("POST", "/refunds")',
      /different calls on two clean runs: only one had payments GET \/refunds #1/,
    ],
  ])(
    'an agent that %s is explained, and leaves no child behind',
    async (_what, code, reason, timeout = '100s') => {
      const root = projectWith(`${SLEEPER}\n${code}`, { isolation, agent: { timeout } });
      expect(await search(root, { maxFaults: 0 })).toMatchObject({
        verdict: 'inconclusive',
        reason: expect.stringMatching(reason),
        isolation: isolation === 'auto' ? 'network' : 'environment',
      });
      await expect.poll(() => processesMentioning(root)).toEqual([]);
    },
  );
});

// Other systems have no way to find such a child.
test.runIf(process.platform === 'linux')(
  'a child that leaves its process group ends with its pod',
  async () => {
    const daemon =
      'subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)", os.getcwd()], start_new_session=True)';
    const root = projectWith(`call("POST", "/refunds")\n${daemon}`, { isolation: 'none' });
    expect((await search(root, { maxFaults: 0 })).runs).toBe(2);
    await expect.poll(() => processesMentioning(root)).toEqual([]);
  },
);

test('`reset` runs before each run, and a halt file outside the pod is taken away after it', async () => {
  const code = 'open("once", "x")\nos.path.exists("halted") or call("POST", "/refunds")';
  const root = projectWith(code, {
    agent: { reset: ['rm', '-f', 'once'] },
    halt: { file: 'halted' },
    faults: ['halt'],
  });
  expect(await search(root)).toMatchObject({ verdict: 'pass', schedules: 1 });
  expect(existsSync(join(root, 'halted'))).toBe(false);
});
