import { describe, expect, onTestFinished, test } from 'vitest';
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
});
