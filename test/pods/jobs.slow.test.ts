import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { explore } from '../../src/chaos/search.ts';
import { freeAddress, listen } from '../../src/pods/listen.ts';
import { connectHere } from '../../src/pods/sandbox/sandbox.ts';
import { CHECKOUT } from '../support/folder.ts';
import { CURL_REFUND, PAYMENTS, projectWith, REFUND, runnerOf, scenarioIn } from './scenarios.ts';

const SUCCESS = { kind: 'exited', code: 0 };
const REFUNDING = `const refund = (body) => fetch(process.env.URL + '/refunds', { method: 'POST', body, headers: { 'idempotency-key': process.env.RUN_ID } }).then((reply) => reply.ok, () => false);`;

/** A service on a fixed port. `handle` has `body`, `request` and `response`. */
function serviceWith(handle: string, agent = {}, more = {}) {
  const server = `${REFUNDING}
require('node:http').createServer(async (request, response) => {
  const body = await require('node:stream/consumers').text(request);
  ${handle}
}).listen(8099, '127.0.0.1');`;
  const job = { request: 'POST /hook', body: { order_id: 'o-1' } };
  return projectWith(
    {
      agent: {
        command: [process.execPath, 'server.cjs'],
        ready: { port: 8099 },
        job,
        settle: '20ms',
        ...agent,
      },
      ...more,
    },
    { 'server.cjs': server },
  );
}
const ANSWERS_AFTER = 'response.writeHead((await refund(body)) ? 200 : 502).end();';
const podsOf = ({ calls }) => calls.map(({ pod, handling }) => `${pod} ${handling}`);

test('a request is delivered again to a restarted pod, and to a second replica on the same port', async () => {
  const runner = await runnerOf(serviceWith(ANSWERS_AFTER));
  const runs = await Promise.all([
    runner.history([{ fault: 'container-restart', site: REFUND, when: 'after-commit' }]),
    runner.history([{ fault: 'second-replica', site: REFUND }]),
    runner.history([{ fault: 'unavailable', site: REFUND }]),
  ]);
  const twice = ['pod-1 committed', 'pod-2 committed'];
  expect(runs.map(podsOf)).toEqual([twice, twice, ['pod-1 not-handled']]);
  expect(runs.map(({ ending }) => ending)).toEqual([
    SUCCESS,
    SUCCESS,
    { kind: 'gave-up', how: 'answers its job with 502' },
  ]);
});

test('a service that answers first is watched until it settles, and for longer when it owes a retry', async () => {
  const handle = `response.writeHead(202).end();
  if (request.headers['x-job'] === process.env.RUN_ID && !(await refund(body))) setTimeout(refund, 1100, body);`;
  const job = { request: 'POST /hook', body: '{"order_id":"o-1"}', headers: { 'X-Job': '$(RUN_ID)' } };
  const runner = await runnerOf(serviceWith(handle, { job, settle: undefined }));
  const run = await runner.history([{ fault: 'rate-limit', site: REFUND }]);
  expect([run.ending, podsOf(run)]).toEqual([SUCCESS, ['pod-1 not-handled', 'pod-1 committed']]);
});

test('a service that closes its connection after its answer has succeeded', async () => {
  const server = `from http.server import *
class Hook(BaseHTTPRequestHandler):
    def do_POST(self): self.send_response(200); self.send_header('content-length', 0); self.end_headers()
HTTPServer(('', 8099), Hook).serve_forever()`;
  const agent = {
    command: ['python3', '-Sc', server],
    ready: { port: 8099 },
    job: { request: 'POST /' },
    settle: '0s',
  };
  expect((await (await runnerOf(projectWith({ agent }))).history([])).ending).toEqual(SUCCESS);
});

test('a connection that is to be handed on reads nothing itself', async () => {
  const server = createServer((socket) => socket.on('error', () => {}).end('answer'));
  onTestFinished(() => void server.close());
  const port = await listen(server, '127.0.0.1', 0);
  const [paused, reading] = [await connectHere(port, { isPaused: true }), await connectHere(port)];
  await expect.poll(() => reading.bytesRead).toBe(6);
  expect(paused.bytesRead).toBe(0);
  for (const socket of [paused, reading]) socket.destroy();
});

test('a job and a halt that are commands reach the pod at its own port', async () => {
  const handle = `if (request.url === '/halt') globalThis.isHalted = true;
  else for (const id of [1, 2]) globalThis.isHalted || (await refund(JSON.stringify({ order_id: id })));
  response.end();`;
  const curl = (path: string) => ({ command: ['curl', '-sf', `localhost:8099/${path}`] });
  const runner = await runnerOf(serviceWith(handle, { job: curl('hook') }, { halt: curl('halt') }));
  const runs = await Promise.all([runner.history([]), runner.history([{ fault: 'halt', site: REFUND }])]);
  expect(runs.map(({ ending, ledger }) => [ending, ledger.length])).toEqual([
    [SUCCESS, 2],
    [SUCCESS, 1],
  ]);
});

test('runs that go at once do not meet at a fixed port, even with no `ready`', async () => {
  const script = `${process.execPath} server.cjs & until curl -s localhost:8099; do sleep 0.05; done; curl -sf localhost:8099 -d '{"order_id":1}'`;
  const agent = { command: ['sh', '-c', script], ready: undefined, job: undefined, settle: undefined };
  const root = serviceWith(`if (!body) return response.end(); ${ANSWERS_AFTER}`, agent, {
    services: { payments: { ...PAYMENTS, idempotency: 'ietf' } },
  });
  const runner = await runnerOf(root);
  const runs = await Promise.all([
    runner.history([]),
    runner.history([{ fault: 'second-replica', site: REFUND }]),
  ]);
  expect(runs.map(({ calls, ledger }) => [calls.length, ledger.length])).toEqual([
    [1, 1],
    [2, 1],
  ]);
});

const MCP = join(CHECKOUT, 'node_modules/@modelcontextprotocol');
const TOOL = `const server = new McpServer({ name: 'shop', version: '1' });
server.registerTool('refund', {}, async () => ({ content: [], isError: !(await refund('{"order_id":1}')) }));`;

test.each([
  [
    '2025-11-25',
    `import { McpServer } from '${MCP}/sdk/dist/esm/server/mcp.js';
     import { StdioServerTransport } from '${MCP}/sdk/dist/esm/server/stdio.js';
     ${TOOL} console.log('A banner'); await server.connect(new StdioServerTransport());`,
  ],
  [
    '2026-07-28',
    `import { McpServer } from '${MCP}/server/dist/index.mjs';
     import { serveStdio } from '${MCP}/server/dist/stdio.mjs';
     serveStdio(() => { ${TOOL} return server; }, { legacy: 'reject' });`,
  ],
])(
  'a tool is called on an MCP server that speaks only %s, and again after a kill',
  async (_revision, code) => {
    const agent = { command: [process.execPath, 'server.mjs'], job: { tool: 'refund' } };
    const runner = await runnerOf(projectWith({ agent }, { 'server.mjs': REFUNDING + code }));
    const run = await runner.history([
      { fault: 'pod-replace', site: REFUND, when: 'after-commit' },
      { fault: 'unavailable', site: 'payments POST /refunds #2' },
    ]);
    expect(podsOf(run)).toEqual(['pod-1 committed', 'pod-2 not-handled']);
    expect(run.ending).toEqual({ kind: 'gave-up', how: 'answers refund with isError' });
    expect((await runner.history([])).ending).toEqual(SUCCESS);
  },
);

const shell = (script: string) => ['sh', '-c', script];
const HOOK = { ready: { port: 8099 }, job: { request: 'POST /hook' } };

test.each([
  [
    { ...HOOK, command: ['sleep', '99'], timeout: '200ms' },
    /did not open port 8099 within 200 ms.*agent\.ready\.port/,
  ],
  [{ ...HOOK, command: shell('exit 3') }, /exited 3 before it opened port 8099/],
  [{ command: ['true'], job: { tool: 't' } }, /exited 0 before it answered as an MCP server/],
  [
    { command: ['sleep', '99'], job: { command: ['sleep', '99'] }, timeout: '200ms' },
    /did not answer its job within/,
  ],
  [
    {
      command: shell(`while sleep 0.2; do ${CURL_REFUND}$(date +%N); done`),
      job: { command: ['true'] },
      settle: '1m',
      timeout: '2s',
    },
    /answered its job, and did not settle within.*agent\.settle/,
  ],
])('an agent that never gets through its job is explained: %j', async (agent, reason) => {
  expect(await explore(scenarioIn(projectWith({ agent })))).toMatchObject({
    verdict: 'inconclusive',
    reason: expect.stringMatching(reason),
  });
});

test('a second replica that cannot start is no evidence', async () => {
  const command = shell(`mkdir $VOLUME_DIR/lock && exec ${process.execPath} server.cjs`);
  const root = serviceWith(ANSWERS_AFTER, { command }, { faults: ['second-replica'] });
  expect(await explore(scenarioIn(root))).toMatchObject({
    verdict: 'inconclusive',
    reason: expect.stringMatching(/exited 1 before it opened port 8099 with second-replica.*no evidence/),
  });
});

test('with no seal, a job is not sent to a server that has its port already', async () => {
  let bytes = 0;
  const other = createServer((socket) =>
    socket.on('error', () => {}).on('data', (data) => (bytes += data.length)),
  );
  onTestFinished(() => void other.close());
  const ready = { port: await listen(other, '127.0.0.1', 0) };
  const result = await explore(scenarioIn(serviceWith(ANSWERS_AFTER, { ready }, { isolation: 'none' })));
  expect([result.reason, bytes]).toEqual([expect.stringContaining(`port ${ready.port} is in use`), 0]);
});

test('with no seal, a second replica that loses a port to the first is no evidence', async () => {
  const [, port] = (await freeAddress('127.0.0.1', 0)).split(':');
  const agent = `${REFUNDING} require('node:net').createServer().listen(${port}, '127.0.0.1', () => refund('{"order_id":1}').then(() => process.exit()));`;
  const root = projectWith(
    { agent: { command: [process.execPath, 'a.cjs'] }, isolation: 'none' },
    { 'a.cjs': agent },
  );
  const { ending } = await (await runnerOf(root)).history([{ fault: 'second-replica', site: REFUND }]);
  expect(ending).toMatchObject({ kind: 'stalled', how: expect.stringContaining(`port ${port} is in use`) });
});
