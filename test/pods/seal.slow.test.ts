// Every host here is a reserved name, and every server and socket is the test's own.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { describeBlocked } from '../../src/chaos/network/blocked.ts';
import { PodNetwork } from '../../src/chaos/network/pod-network.ts';
import { explore } from '../../src/chaos/search.ts';
import { listen } from '../../src/pods/listen.ts';
import { findProgram } from '../../src/pods/programs.ts';
import { throwAwayAuthority } from '../../src/pods/sandbox/authority.ts';
import { Sandboxes } from '../../src/pods/sandbox/sandboxes.ts';
import { SharedSandbox } from '../../src/pods/sandbox/shared-sandbox.ts';
import { json } from '../../stubs/stub.ts';
import { firebreak } from '../support/cli.ts';
import { folderWith } from '../support/folder.ts';
import { CURL_REFUND, PAYMENTS, projectWith, REFUND, runnerOf, scenarioIn } from './scenarios.ts';

const shell = (script: string, more = {}) => ({ command: ['sh', '-c', script], ...more });
const SUCCESS = { kind: 'exited', code: 0 };

/** Answers any request with 200, and keeps what it was sent. */
function ownServer() {
  const received: string[] = [];
  const server = createServer((socket) =>
    socket
      .on('error', () => {})
      .once('data', (bytes) => {
        received.push(String(bytes).split(' ')[1]);
        socket.end(`HTTP/1.0 200 OK\r\n\r\n${received.length}`);
      }),
  );
  onTestFinished(() => void server.close());
  return { server, received };
}

test("a pod reaches neither the machine's ports nor its Unix sockets, and can use sockets of its own", async () => {
  const [tcp, early, late] = [ownServer(), ownServer(), ownServer()];
  const port = await listen(tcp.server, '127.0.0.1', 0);
  const own = `python3 -Sc "from socket import *; s = socket(AF_UNIX); s.bind('$EMPTY_DIR/s'); s.listen(); socket(AF_UNIX).connect('$EMPTY_DIR/s')"`;
  const script = `curl -s 127.0.0.1:${port}/tcp; for s in early late; do curl -s --unix-socket $s.sock localhost/$s; done; ${own}`;
  const root = projectWith({ agent: shell(script) });
  await once(early.server.listen(join(root, 'early.sock')), 'listening');
  const runner = await runnerOf(root);
  await runner.history([]);
  await once(late.server.listen(join(root, 'late.sock')), 'listening');
  expect((await runner.history([])).ending).toEqual(SUCCESS);
  const received = () => [tcp, early, late].flatMap((one) => one.received);
  expect(received()).toEqual([]);

  const open = projectWith({ agent: shell(`cd ${root}; ${script}`), isolation: 'none' });
  await (await runnerOf(open)).history([]);
  expect(received()).toEqual(['/tcp', '/early', '/late']);
});

test.each([
  ['is missing', {}, /Install bubblewrap/],
  [
    'seals nothing',
    { 'bin/bwrap': '#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done; shift; exec "$@"' },
    /let a probe reach/,
  ],
  [
    'is not allowed to run',
    { 'bin/bwrap': '#!/bin/sh\necho No permissions >&2; exit 1' },
    /No permissions.*user namespaces/,
  ],
])('where bubblewrap %s, a command is refused and never started', async (_what, files, advice) => {
  const root = projectWith({ agent: { command: ['/bin/sh', '-c', ': > ran'] } }, files);
  const result = await firebreak(root, ['explore', 's.yaml'], {
    PATH: join(root, 'bin'),
    XDG_CACHE_HOME: root,
  });
  expect([result.code, existsSync(join(root, 'ran'))]).toEqual([2, false]);
  expect(result.stderr).toMatch(advice);
  expect(result.stderr).toContain('`isolation: none` in s.yaml');
});

test('a shipped scenario runs with no seal, and says so', async () => {
  const root = folderWith({ 'bin/.keep': '' });
  const python = execFileSync('python3', ['-Sc', 'import sys; print(sys.executable)']);
  symlinkSync(String(python).trim(), join(root, 'bin/python3'));
  const result = await firebreak(root, ['explore', 'refund-once', '--json'], {
    PATH: join(root, 'bin'),
    XDG_CACHE_HOME: root,
  });
  expect(result.json().scenarios[0]).toMatchObject({ verdict: 'fail', isolation: 'environment' });
});

test('curl, Python and Node reach a stub at its built-in address, on any port', async () => {
  const routes = { 'POST /:client': {} };
  const script = [
    'curl -sf https://pay.example/curl -d x',
    `python3 -Sc "from urllib.request import *; import ssl; c = ssl.create_default_context(); c.verify_flags |= ssl.VERIFY_X509_STRICT; urlopen('https://pay.example/python', b'x', context=c)"`,
    `${process.execPath} -e "fetch('https://pay.example/node', { method: 'POST' })"`,
    `env -i ${findProgram('curl', '/')} -sf https://crm.example:8443/bare -d x`,
    'curl -sf http://localhost:11434/local -d x',
  ].join(' && ');
  const services = {
    pay: { origin: 'https://pay.example', routes },
    crm: { origin: 'https://crm.example:8443', routes },
    model: { origin: 'http://127.0.0.1:11434', routes },
  };
  const run = await (await runnerOf(projectWith({ agent: shell(script), services }))).history([]);
  expect(run).toMatchObject({ ending: SUCCESS, blocked: [] });
  expect(run.ledger.map(({ service }) => service)).toEqual(['pay', 'pay', 'pay', 'crm', 'model']);
});

test('where a pod has no network of its own, as on macOS, a proxy leads it to a built-in address', async () => {
  const sandbox = new SharedSandbox((argv) => [...argv]);
  onTestFinished(() => sandbox.close());
  const receive = vi.fn(() => ({ kind: 'reply', reply: json({}) }));
  const services = [{ name: 'pay', origin: 'https://pay.example', receive }];
  const clock = { now: Date.now, after: () => () => {}, during: (work) => work };
  const network = await PodNetwork.open(sandbox, { services, holdForMs: 0, clock });
  const cwd = folderWith({ 'ca.pem': (await throwAwayAuthority()).certificate });
  const argv = ['curl', '-s', '--cacert', 'ca.pem', 'https://pay.example/a', 'https://other.example/b'];
  await sandbox.start({ argv, cwd, env: { PATH: process.env.PATH, ...network.env } }).ended;
  expect(receive.mock.calls).toMatchObject([[{ target: '/a' }]]);
  expect(network.sightings.blocked(false)).toMatchObject([{ host: 'other.example', routes: ['GET /:id'] }]);
});

test('a write to a host with no stub denies a pass, and the lines that name it make the search run', async () => {
  const hook = 'https://hooks.example/services/T0A1B2/xoxbSECRETSECRET1234';
  const script = `${CURL_REFUND} || exit 1; curl -s ${hook} -d text=hi; curl -s https://updates.example/latest; true`;
  const scenario = { agent: shell(script), faults: ['unavailable'] };
  const result = await explore(scenarioIn(projectWith(scenario)), { maxFaults: 1 });
  expect(result).toMatchObject({
    verdict: 'inconclusive',
    reason: expect.stringContaining('called hooks.example,'),
  });
  const [heading, ...lines] = describeBlocked(result.blocked);
  expect(heading).toContain('hooks.example, updates.example');
  expect(lines.join()).not.toContain('SECRET');

  const services = { payments: PAYMENTS, ...parse(lines.join('\n')) };
  const run = await (await runnerOf(projectWith({ ...scenario, services }))).history([]);
  expect([run.blocked, run.ledger.map(({ service }) => service)]).toEqual([
    [],
    ['payments', 'hooks-example'],
  ]);
});

test('a host on another port is named, and a telemetry export is answered and watched for secrets', async () => {
  const script = `curl -s db.example:5432; curl -sf https://collector.example/v1/traces -d '{"resourceSpans":["'$KEY'"]}' && curl -sf localhost:4318/v1/logs -d '{"resourceLogs":[]}'`;
  const run = await (
    await runnerOf(projectWith({ agent: shell(script), secrets: { KEY: ['payments'] } }))
  ).history([]);
  expect(run).toMatchObject({ ending: SUCCESS, blocked: [{ host: 'db.example', routes: [] }] });
  expect(run.leaks).toEqual([{ secret: 'KEY', place: expect.stringContaining('collector.example') }]);
});

test.each([
  ['curl', 'curl -sf --cacert own.pem https://pay.example/refunds -d order_id=1'],
  [
    'Node',
    `${process.execPath} -e "https.request('https://pay.example/refunds', { method: 'POST', ca: fs.readFileSync('own.pem') }).end(JSON.stringify({ order_id: 1 }))"`,
  ],
])('a certificate that %s refuses is explained, and `caFiles` mends it', async (_client, script) => {
  const files = { 'own.pem': rootCertificates[0] };
  const services = { payments: { origin: 'https://pay.example', routes: PAYMENTS.routes } };
  const refused = await explore(scenarioIn(projectWith({ agent: shell(script), services }, files)));
  expect(refused.reason).toMatch(/refused the certificate of the stub for pay\.example.*agent\.caFiles/);

  const root = projectWith({ agent: shell(script, { caFiles: ['own.pem'] }), services }, files);
  expect((await (await runnerOf(root)).history([])).ledger).toHaveLength(1);
  expect(readFileSync(join(root, 'own.pem'), 'utf8')).toBe(files['own.pem']);
});

test('a forwarded server is reached by the agent, `reset` and `verify`, which is told how the agent ended', async () => {
  const db = ownServer();
  const forward = `127.0.0.1:${await listen(db.server, '127.0.0.1', 0)}`;
  const root = projectWith({
    agent: shell(`curl -s ${forward}/insert && ${CURL_REFUND}`, { reset: ['curl', '-s', '$(DB)/reset'] }),
    services: { payments: PAYMENTS, db: { forward, env: 'DB' } },
    verify: ['sh', '-c', 'curl -s $DB/verify-$AGENT_SUCCEEDED; $AGENT_SUCCEEDED'],
  });
  const runner = await runnerOf(root);
  const runs = [await runner.history([]), await runner.history([{ fault: 'unavailable', site: REFUND }])];
  expect(runs.map(({ verified }) => verified)).toEqual([true, false]);
  expect(db.received.join(' ')).toBe('/reset /insert /verify-true /reset /insert /verify-false');

  db.server.close();
  await expect(runnerOf(root)).rejects.toThrow(`Nothing listens on ${forward}`);
});

test('a sandbox is used again, but not after a pod has left a daemon or a port in TIME_WAIT', async () => {
  const sandboxes = await Sandboxes.open({ isolation: 'auto', settingIn: '' });
  onTestFinished(() => sandboxes.close());
  async function isKeptAfter(script: string) {
    const sandbox = await sandboxes.take();
    const launch = { argv: ['sh', '-c', script], cwd: '/', env: { PATH: process.env.PATH } };
    expect(await sandbox.start(launch).ended).toEqual(SUCCESS);
    return sandbox.wipe();
  }
  const closesFirst = `python3 -Sc "from socket import *; s = socket(); s.bind(('', 8099)); s.listen(); c = create_connection(('127.0.0.1', 8099)); s.accept()[0].close(); c.recv(1)"`;
  expect(await isKeptAfter('sleep 99 & true')).toBe(true);
  expect(await isKeptAfter('setsid sh -c "sleep 99 &"')).toBe(false);
  expect(await isKeptAfter(closesFirst)).toBe(false);
});
