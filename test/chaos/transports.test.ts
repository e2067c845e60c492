import { text as textOf } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { TRANSPORTS } from '../../src/chaos/transports/index.ts';
import { json } from '../../stubs/stub.ts';

describe.each(Object.entries(TRANSPORTS))('%s', (_name, load) => {
  async function exposed(receiver, holdForMs = 10) {
    const transport = (await load())(holdForMs);
    onTestFinished(() => transport.close());
    return transport.expose(receiver);
  }

  test('carries a request in and its reply out, once', async () => {
    const seen = [];
    const origin = await exposed((request) => {
      seen.push(request);
      return { kind: 'reply', reply: json({ ok: 'ü' }, 201, { 'x-id': '7' }) };
    });
    const headers = { 'Content-Type': 'application/json', 'Idempotency-Key': 'k' };
    const response = await fetch(`${origin}/a.json?b=1`, { method: 'POST', headers, body: '{"c":2}' });
    expect([response.status, response.headers.get('x-id'), await response.json()]).toEqual([
      201,
      '7',
      { ok: 'ü' },
    ]);
    expect(seen).toMatchObject([
      { method: 'POST', target: '/a.json?b=1', headers: { 'idempotency-key': 'k' }, text: '{"c":2}' },
    ]);
  });

  test.each(['hold', 'close'])('ends a %s as a network error', async (kind) => {
    const origin = await exposed(() => ({ kind }));
    await expect(fetch(origin)).rejects.toThrow(/fetch|hang up/i);
  });

  test("leaves a held call to the client's own timeout", async () => {
    const origin = await exposed(() => ({ kind: 'hold' }), Infinity);
    await expect(fetch(origin, { signal: AbortSignal.timeout(50) })).rejects.toMatchObject({
      name: 'TimeoutError',
    });
  });

  test('waits for an outcome that comes later', async () => {
    const outcome = new Promise((resolve) => setTimeout(resolve, 5, { kind: 'reply', reply: json(7) }));
    const origin = await exposed(() => ({ kind: 'later', outcome }));
    expect(await (await fetch(origin)).json()).toBe(7);
  });

  test('says when it had to close a held call', async () => {
    const onOutwaited = vi.fn();
    const origin = await exposed(() => ({ kind: 'hold', onOutwaited }));
    await fetch(origin).catch(() => {});
    expect(onOutwaited).toHaveBeenCalledTimes(1);
  });

  test.each([
    ['a form', (url) => fetch(url, { method: 'POST', body: new URLSearchParams({ a: 'b c' }) }), 'a=b+c'],
    ['a Request', (url) => fetch(new Request(url, { method: 'PUT', body: 'ü' })), 'ü'],
    ['bytes', (url) => fetch(new URL(url), { method: 'PATCH', body: Buffer.from('abc') }), 'abc'],
    [
      'a compressed body',
      (url) => fetch(url, { method: 'POST', headers: { 'content-encoding': 'gzip' }, body: gzipSync('ü') }),
      'ü',
    ],
    ['nothing', (url) => fetch(url, { method: 'DELETE' }), ''],
  ])('carries %s', async (_what, send, text) => {
    const origin = await exposed((request) => ({ kind: 'reply', reply: json(request.text) }));
    expect(await (await send(origin)).json()).toBe(text);
  });

  test('gives a whole Response: a stream, a clone, and a body that is read once', async () => {
    const origin = await exposed(() => ({ kind: 'reply', reply: json('ü') }));
    const [streamed, cloned] = [await fetch(origin), await fetch(origin)];
    expect(await textOf(streamed.body)).toBe('"ü"');
    expect([await cloned.clone().json(), cloned.bodyUsed, await cloned.text(), cloned.bodyUsed]).toEqual([
      'ü',
      false,
      '"ü"',
      true,
    ]);
    await expect(cloned.json()).rejects.toThrow(TypeError);
    expect(Buffer.from(await (await fetch(origin)).arrayBuffer()).toString()).toBe('"ü"');
    expect(cloned).toBeInstanceOf(Response);
    const read = await fetch(`${origin}/a`);
    expect([read.url, await read.json(), read.bodyUsed]).toEqual([`${origin}/a`, 'ü', true]);
    await expect(read.text()).rejects.toThrow(TypeError);
  });

  test('lets a client cancel a body, as `openai` does before a retry', async () => {
    const origin = await exposed(() => ({ kind: 'reply', reply: json({}, 503) }));
    const response = await fetch(origin);
    await response.body.cancel();
    expect(response.bodyUsed).toBe(true);
  });

  test('gives a 204 no body', async () => {
    const origin = await exposed(() => ({ kind: 'reply', reply: json({}, 204) }));
    const response = await fetch(origin);
    expect([response.status, await response.text()]).toEqual([204, '']);
  });
});

test.each(['fetch', 'msw'])('%s follows a redirect, with the body where the status says so', async (name) => {
  const transport = (await TRANSPORTS[name]())(10);
  onTestFinished(() => transport.close());
  const origin = await transport.expose(({ method, target, text }) => ({
    kind: 'reply',
    reply:
      target === '/there' ? json([method, text]) : json({}, Number(target.slice(1)), { location: '/there' }),
  }));
  const post = async (path) => (await fetch(origin + path, { method: 'POST', body: 'a' })).json();
  expect([await post('/303'), await post('/307')]).toEqual([
    ['GET', ''],
    ['POST', 'a'],
  ]);
});
