import { expect, test } from 'vitest';
import { LOCAL_ADMIN } from '../../src/roles.ts';
import { openApp } from '../store/app.ts';

test.each([
  ['/api/v1/session', 17_000, 413, '16 KiB'],
  ['/api/v1/leases', 9000, 413, '8 KiB'],
  ['/hooks/grafana', 2 ** 21 + 1, 413, '2 MiB'],
  ['/api/v1/events', 2 ** 24 + 1, 413, '16 MiB'],
  ['/api/v1/events', 2 ** 23, 400, 'nested more deeply'],
  ['/api/v1/session', 1000, 400, 'nested more deeply'],
])('%s refuses %i opening brackets without parsing them', async (path, brackets, status, cause) => {
  const { app } = await openApp();
  const init = { method: 'POST', body: '['.repeat(brackets), headers: { origin: 'http://localhost' } };
  const response = await app.request(path, init, { caller: LOCAL_ADMIN });
  expect([response.status, (await response.json()).error]).toEqual([status, expect.stringContaining(cause)]);
});

test('a caller with no token is refused before any of its body is read', async () => {
  const { app } = await openApp();
  let pulls = 0;
  const body = new ReadableStream(
    {
      pull(sink) {
        pulls++;
        sink.close();
      },
    },
    { highWaterMark: 0 },
  );
  const response = await app.request('/api/v1/events', { method: 'POST', body, duplex: 'half' });
  expect([response.status, pulls]).toEqual([401, 0]);
});
