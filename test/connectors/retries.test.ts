import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { call, PASSING_FAULTS } from '../../src/plugin/http.ts';
import { InputError, NoAnswerError } from '../../src/errors.ts';
import { http } from '../../src/builtins/actions/http.ts';
import { fakeNetwork, inFakeTime } from './fake-network.ts';
import { connector, secret } from './project.ts';

const status = (code: number, retryAfter?: string) => () =>
  new Response('{}', { status: code, headers: retryAfter ? { 'retry-after': retryAfter } : {} });

/** A server that gives these answers in turn, and then the last for ever. */
function answering(...answers: ((request: Request) => Response)[]) {
  const times: number[] = [];
  const bodies: string[] = [];
  fakeNetwork(async (request) => {
    times.push(Date.now());
    bodies.push(await request.text());
    return (answers[times.length - 1] ?? answers.at(-1))(request);
  });
  const gaps = () => times.slice(1).map((time, index) => time - times[index]);
  return { url: `https://${randomUUID()}.test`, bodies, gaps };
}

test.each([
  ['seconds', () => '3'],
  ['a date', () => new Date(Date.now() + 4000).toUTCString()],
])('Retry-After in %s is waited out, and the same body is sent again', async (_form, header) => {
  const { url, bodies, gaps } = answering(() => status(429, header())(), status(200));
  await inFakeTime(call('vendor', url, { method: 'POST', body: { a: 1 }, retryOn: PASSING_FAULTS }));
  expect(bodies).toEqual(['{"a":1}', '{"a":1}']);
  expect(gaps()[0]).toBeGreaterThanOrEqual(3000);
});

test('with no usable Retry-After it waits longer each time, and gives up after five tries', async () => {
  const { url, gaps } = answering(status(503, 'soon'));
  await expect(inFakeTime(call('vendor', url, { retryOn: PASSING_FAULTS }))).rejects.toEqual(
    new NoAnswerError('vendor answered HTTP 503.'),
  );
  expect(gaps().map((gap, index) => gap >= 50 * 2 ** index)).toEqual([true, true, true, true]);
});

test('a long Retry-After is reported at once, and the next call obeys it too', async () => {
  const { url, bodies } = answering(status(429, '3600'));
  for (const query of ['?a', '?b']) {
    await expect(inFakeTime(call('vendor', url + query, { retryOn: PASSING_FAULTS }))).rejects.toThrow(
      /^vendor takes no such request for 3[56]\d\d s\.$/,
    );
  }
  expect(bodies).toHaveLength(1);
});

test.each([
  ['POST', 503, 1],
  ['PUT', 503, 1],
  ['GET', 503, 1],
  ['POST', 429, 5],
])("a runbook's %s that is answered %i is sent %i times", async (method, code, times) => {
  const { url, bodies } = answering(status(code, '1'));
  const applying = http.apply(
    { args: http.args.parse({ method, url }), requestId: 'r', timeoutMs: 1000 },
    null,
  );
  await expect(inFakeTime(applying)).rejects.toThrow(NoAnswerError);
  expect(bodies).toHaveLength(times);
});

test('a check that is refused proves nothing either way, unless it expects the refusal', async () => {
  const { url } = answering(status(403));
  const check = (expected) =>
    inFakeTime(http.verify({ args: http.args.parse({ url, verify: { url, status: expected } }) }, null));
  await expect(check(200)).rejects.toThrow('403');
  expect(await check(403)).toMatchObject({ status: 'holds' });
});

test('a notice is sent again after a 429, and not after a 500, which may have been delivered', async () => {
  const { url, bodies } = answering(status(429, '1'), status(500));
  const sending = connector('notifier', { type: 'slack', webhook: secret(url) }).send({ headline: 'Look.' });
  await expect(inFakeTime(sending)).rejects.toThrow('HTTP 500');
  expect(bodies).toHaveLength(2);
});

const entry = () => Response.json({ data: { data: { key: 'old' }, metadata: { version: 1 } } });
const refusal = (error: string) => () => Response.json({ errors: [error] }, { status: 400 });
const vault = (type: string, url: string) => ({
  type,
  url,
  token: secret('t'),
  path: 'p',
  ...(type === 'vault-kv' && { key: 'key' }),
});

test("Vault's 412 is tried again, in a read and in a write", async () => {
  const { url, bodies } = answering(status(412), entry, status(412), status(200));
  await inFakeTime(connector('secret', vault('vault-kv', url)).write('new'));
  expect(bodies.map((body) => body.includes('new'))).toEqual([false, false, true, true]);
});

test('a lease is asked for once, since that GET mints', async () => {
  const { url, bodies } = answering(status(404), status(404), status(200), status(502));
  await expect(inFakeTime(connector('issuer', vault('vault-lease', url)).mint('r'))).rejects.toThrow(
    'HTTP 502',
  );
  expect(bodies).toHaveLength(4);
});

test.each([
  ['check-and-set parameter did not match the current version', NoAnswerError],
  ['no data provided', InputError],
])('"%s" from Vault is a version conflict only if it says so', async (error, kind) => {
  const { url } = answering(entry, refusal(error));
  await expect(inFakeTime(connector('secret', vault('vault-kv', url)).write('new'))).rejects.toThrow(kind);
});

test('a 400 about anything but the lease does not prove that it was revoked', async () => {
  const { url } = answering(refusal('failed to parse JSON input'));
  const probing = connector('issuer', vault('vault-lease', url)).probe('{"lease_id":"p/1"}');
  await expect(inFakeTime(probing)).rejects.toThrow('HTTP 400');
});
