// The gateway as a process, beside real programs.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadProject } from '../../src/config/project.ts';
import { responseTo } from '../../src/models/api.ts';
import { gapsOf } from '../../src/policy/gaps.ts';
import { runReplayCase } from '../../src/datasets/running/replay-case.ts';
import { BIN, firebreak, startFirebreak, startNode } from '../support/cli.ts';
import { CHECKOUT, folderWith, readJsonLines } from '../support/folder.ts';
import { inThisProcess } from '../support/in-process.ts';
import { shopOverHttp } from './mcp-server.mjs';
import { firebreakWith, gatewayOf, json, ROUTES, send, service, serving, sidecar, SOON } from './sidecar.ts';

const MCP_SERVER = join(import.meta.dirname, 'mcp-server.mjs');

async function started({ root, env }) {
  const gateway = startFirebreak(root, ['gateway', 'bot', '--port', '0', '--json'], env);
  await expect.poll(() => gateway.output.stdout, SOON).toContain('}\n');
  return { ...gateway, ...JSON.parse(gateway.output.stdout) };
}

test('status says what calls with no job lose, and a killed gateway leaves a gap', async () => {
  const { url, seen } = await service((response, { method }) => method === 'GET' && json(response, {}));
  const fb = await firebreakWith({ pay: { url, routes: ROUTES } }, { agent: { leaseFor: '900ms' } });
  const gateway = await started(fb);
  await send(gateway.url, 'GET /pay/orders/1');
  await send(gateway.url, 'GET /healthz', { headers: { 'firebreak-prompt-version': '7' } });
  const reader = { ...fb.env, FIREBREAK_TOKEN: await fb.tokenFor('responder') };
  const status = async () => (await inThisProcess(fb.root, ['status'], reader)).stdout;
  await expect
    .poll(status, { ...SOON, interval: 200 })
    .toMatch(/prompt 7[^]*1 call through its gateway named no job/);

  const writing = send(gateway.url, 'POST /pay/refunds', { job: 'j', body: { order: 'o-1' } }).catch(
    () => {},
  );
  await expect.poll(async () => [seen.length, (await fb.stored()).length], SOON).toEqual([2, 2]);
  const incident = await fb.open({ agent: 'bot' });
  gateway.child.kill('SIGKILL');
  await Promise.all([writing, gateway.ended]);
  expect(gapsOf((await fb.stored()).slice(1))).toMatchObject([{ kind: 'unfinished-call', name: 'refund' }]);
  await expect
    .poll(() => fb.api(`GET incidents/${incident}/effects`), SOON)
    .toMatchObject({ complete: false, effects: [{ outcome: 'unknown' }] });
});

const AGENT = `
import json, os, subprocess, sys, urllib.error, urllib.request
def call(service, path, body=None):
    request = urllib.request.Request(os.environ[service] + path, body and json.dumps(body).encode(), {"Firebreak-Work-Id": "j"})
    try:
        return json.load(urllib.request.urlopen(request))
    except urllib.error.HTTPError as error:
        return error.code
asked = call("MODEL_URL", "/v1/chat/completions", {"model": "gpt-4o"})["choices"][0]["message"]["tool_calls"][0]["function"]
assert call("PAY_URL", "/orders/gone") == 404
order = call("PAY_URL", "/orders/1")
if order["days"] < int(open("limit").read()):
    call("PAY_URL", "/files", {"receipt": call("PAY_URL", "/orders/" + order["order"])})
# As MCP clients do, it hands its server few variables.
env = {name: value for name, value in os.environ.items() if name in ["PATH", "FIREBREAK_URL", "FIREBREAK_TOKEN"]}
server = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env)
params = {"name": asked["name"], "arguments": json.loads(asked["arguments"]), "_meta": {"work_id": "j"}}
print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}), file=server.stdin, flush=True)
assert "isError" not in json.loads(server.stdout.readline())["result"]
server.stdin.close()
server.wait()
`;

test('a Python program is replayed against gateways that answer from its recording, and call nothing', async () => {
  const decision = {
    model: 'gpt-4o',
    calls: [{ id: 'c', name: 'refund', args: { order: 'o-9' } }],
    text: '',
  };
  const { url, seen } = await service(async (response, { target }) =>
    target.startsWith('/v1')
      ? json(response, await responseTo({}, 'openai-chat', decision).json())
      : json(response, { days: 3, order: 'o-7', id: 're_1' }, target.endsWith('gone') ? 404 : 200),
  );
  const command = [
    'python3',
    'agent.py',
    process.execPath,
    BIN,
    'gateway',
    'bot',
    '--',
    process.execPath,
    MCP_SERVER,
    'notes',
  ];
  const fb = await firebreakWith(
    { pay: { url, routes: ROUTES, env: 'PAY_URL' }, model: { url, protocol: 'model', env: 'MODEL_URL' } },
    { agent: { command }, files: { 'agent.py': AGENT, limit: '30' } },
  );
  const gateway = await gatewayOf(fb);
  const env = { ...fb.env, PAY_URL: `${gateway.url}/pay`, MODEL_URL: `${gateway.url}/model` };
  const run = `require('child_process').execFileSync('python3', ${JSON.stringify(command.slice(1))})`;
  expect(await startNode(fb.root, ['-e', run], env).ended).toMatchObject({ code: 0 });
  const recording = await fb.events(6);
  expect(new Set(recording.map(({ trace_id }) => trace_id)).size).toBe(1);

  const reader = { ...fb.env, FIREBREAK_TOKEN: await fb.tokenFor('admin') };
  const replay = async () =>
    (await firebreak(fb.root, ['replay', recording[0].trace_id, '--sandbox', '--json'], reader)).json();
  expect(await replay()).toMatchObject({ verdict: 'pass', obstacles: [], sandboxWrites: 2 });
  writeFileSync(join(fb.root, 'limit'), '2');
  expect(await replay()).toMatchObject({
    verdict: 'fail',
    divergence: { recorded: expect.stringContaining('lookup') },
  });
  expect([seen.length, readJsonLines(join(fb.root, 'notes')).length]).toEqual([5, 1]);
});

test('a replay proves nothing if the program crashes after its last call, or was redirected', async () => {
  const { url } = await service((response, { target }) =>
    target === '/old' ? response.writeHead(301, { location: '/orders/1' }).end() : json(response, {}),
  );
  const script = `
import os, urllib.request
urllib.request.urlopen(os.environ["PAY_URL"] + open("path").read())
raise SystemExit(1)`;
  const { fb, ...gateway } = await sidecar(
    { pay: { url, routes: ROUTES, env: 'PAY_URL' } },
    { agent: { command: ['python3', '-c', script] } },
  );
  const reader = { ...fb.env, FIREBREAK_TOKEN: await fb.tokenFor('admin') };
  for (const [path, total, obstacle] of [
    ['/orders/1', 1, 'exited with 1'],
    ['/old', 3, 'redirect'],
  ] as const) {
    await fetch(`${gateway.url}/pay${path}`, { headers: { 'firebreak-work-id': path } });
    const { trace_id } = (await fb.events(total)).at(-1);
    writeFileSync(join(fb.root, 'path'), path);
    expect((await firebreak(fb.root, ['replay', trace_id, '--json'], reader)).json()).toMatchObject({
      verdict: 'inconclusive',
      obstacles: expect.arrayContaining([expect.stringContaining(obstacle)]),
    });
  }
  const recording = (await fb.events(3)).slice(0, 1);
  writeFileSync(join(fb.root, 'path'), '/orders/1');
  const anything = { outcome: 'any', output: {}, mustCall: [], mustNotCall: [], writesPerIdentity: 1 };
  expect(await runReplayCase(loadProject(fb.root), { recording }, anything, {})).toEqual({
    verdict: 'inconclusive',
    reasons: [expect.stringContaining('exited with 1')],
  });
});

test('a stdio gateway whose server is killed does not end with 0', async () => {
  const { root, env } = await firebreakWith({});
  const gateway = startFirebreak(root, ['gateway', 'bot', '--', 'sh', '-c', 'kill -9 $$'], env);
  expect(await gateway.ended).toMatchObject({ code: 1 });
});

test('the gateway mends the finding of refund-once, but only for a job that has a name', async () => {
  const shipped = readFileSync(join(CHECKOUT, 'scenarios/refund-once-gateway.yaml'), 'utf8')
    .replaceAll('../', `${CHECKOUT}/`)
    .replace('[lost-reply, pod-replace]', '[lost-reply]');
  const root = folderWith({
    'named.yaml': shipped,
    'unnamed.yaml': shipped.replace(', workId: ticket-1', ''),
  });
  const explore = (file) => firebreak(root, ['explore', file, '--max-faults', '1']);
  const [named, unnamed] = await Promise.all([explore('named.yaml'), explore('unnamed.yaml')]);
  expect(named).toMatchObject({ code: 0 });
  expect(unnamed).toMatchObject({ code: 1, stdout: expect.stringContaining('no-repeated-write') });
  expect(existsSync(join(CHECKOUT, 'examples/refund-script/.firebreak'))).toBe(false);
});

test("policy suggest drafts tools from an MCP server's list, over either transport", async () => {
  const root = folderWith();
  const url = `${await serving(shopOverHttp(() => {}))}/mcp`;
  const draft = async (...source) =>
    (await inThisProcess(root, ['policy', 'suggest', '--mcp', ...source])).stdout;
  const [remote, local] = [await draft(url), await draft('--', process.execPath, MCP_SERVER, 'notes')];
  expect(parse(local).tools).toEqual(parse(remote).tools);
  expect(loadProject(folderWith({ 'firebreak.yaml': remote })).config).toMatchObject({
    agents: { 'my-agent': { upstreams: { mcp: { url, protocol: 'mcp' } } } },
    tools: {
      lookup: { effect: 'read', args: { id: 'pseudonym' } },
      refund: { effect: 'write', identity: ['order'], args: { order: 'pseudonym', reason: 'prose' } },
    },
  });
});
