import { expect, test } from 'vitest';
import { blockedProblem, mergeBlocked, routeOf } from '../../src/chaos/network/blocked.ts';
import { telemetryReply } from '../../src/chaos/network/telemetry.ts';
import { SandboxExec } from '../../src/pods/sandbox/sandbox-exec.ts';
import { projectWith, scenarioIn } from './scenarios.ts';

test.each([
  ['/v1/refunds?key=sk_live_1', '/v1/refunds'],
  ['/api/chat.postMessage', '/api/chat.postMessage'],
  ['/2010-04-01/Accounts/AC12ab/Messages.json', '/2010-04-01/Accounts/:id/Messages.json'],
  ['/bot123:AAbb/sendMessage', '/:id/sendMessage'],
  ['/users/ann@mail.example/orders/1234567890', '/users/:id/orders/:id2'],
])('a blocked call to %s is shown as %s', (target, path) => {
  expect(routeOf('POST', target)).toBe(`POST ${path}`);
});

test('a blocked read allows a pass, and no number of them hides a blocked write', () => {
  const reads = Array.from({ length: 50 }, (_, at) => ({ host: `a${at}.example`, routes: ['GET /'] }));
  expect(blockedProblem(mergeBlocked(reads))).toBeUndefined();
  const write = { host: 'z.example', routes: ['POST /send'] };
  expect(blockedProblem(mergeBlocked([...reads, write]))).toContain('z.example');
});

test.each([
  ['api.openai.com', '/v1/traces/ingest', 200],
  ['api.smith.langchain.com', '/runs/multipart', 200],
  ['api.openai.com', '/v1/responses', undefined],
  ['shop.example', '/v1/logs', undefined],
])('%s%s gets %s as telemetry', (host, target, status) => {
  expect(telemetryReply(host, { method: 'POST', target, headers: {}, text: '{}' })?.status).toBe(status);
});

test("macOS's profile denies every call out, and then allows the pod's ports", () => {
  const [, , profile, ...argv] = new SandboxExec('sandbox-exec').restrict(['node', 'a.js'], [61_001]);
  expect(profile.split('\n').slice(2)).toEqual([
    '(deny network-outbound)',
    '(allow network-outbound (remote ip "localhost:61001"))',
  ]);
  expect(argv).toEqual(['node', 'a.js']);
});

const origin = 'https://pay.example';

test.each([
  [
    { services: { db: { forward: 'db.example:5432' } } },
    /db\.forward must be a port of this machine's loopback/,
  ],
  [{ services: { db: { forward: '127.0.0.1:1', routes: { 'GET /': {} } } } }, /so it is no stub/],
  [{ services: { pay: { origin } }, isolation: 'none' }, /origin needs a seal/],
  [{ services: { pay: { origin: 'https://192.0.2.1' } } }, /must have a name/],
  [{ services: { pay: { origin }, again: { origin } } }, /again\.origin is on port 443, as pay is/],
  [{ agent: { command: ['true'], job: { request: 'POST /hook' } } }, /`ready: \{ port: PORT \}` must say/],
  [{ agent: { command: ['true'], job: { request: '/hook' } } }, /agent\.job.* must be .*POST \//],
  [{ agent: { command: ['true'], caFiles: ['own.pem'] } }, /caFiles\[0\] names "own\.pem"/],
  [{ verify: ['sh', 'check.sh'] }, /verify names "check\.sh"/],
])('%j is refused before anything runs', (scenario, message) => {
  expect(() => scenarioIn(projectWith({ agent: { command: ['true'] }, ...scenario }))).toThrow(message);
});
