import https from 'node:https';
import { expect, onTestFinished, test, vi } from 'vitest';
import { listen } from '../../src/pods/listen.ts';
import { throwAwayAuthority } from '../../src/pods/sandbox/authority.ts';
import { listenerOf } from '../../src/server/http.ts';
import { openApp } from '../store/app.ts';
import { newGuard } from './guarded.ts';

/** The real API behind TLS, and a guard's one write through it. */
async function writeOverTls({ isTrusted }) {
  const fb = await openApp({ agents: { bot: {} } });
  const authority = await throwAwayAuthority();
  const context = await authority.contextFor('localhost');
  const server = https.createServer({ SNICallback: (_host, use) => use(null, context) }, listenerOf(fb.app));
  const url = `https://localhost:${await listen(server, '127.0.0.1', 0)}`;
  if (isTrusted) https.globalAgent.options.ca = authority.certificate;
  onTestFinished(() => {
    delete https.globalAgent.options.ca;
    server.close().closeAllConnections();
  });
  const token = await fb.tokenFor('agent', 'bot');
  const { guard, warnings } = newGuard({ server: { url, token }, waitForLeaseMs: isTrusted ? 60_000 : 1000 });
  const ending = await guard
    .tool(
      'refund',
      () => 'sent',
    )({ order: 'o-1' })
    .catch(({ refusal }) => refusal);
  await guard.close();
  return { ending, warnings, stored: (await fb.traces()).size };
}

test('a guard reaches a server over TLS, whatever the agent has done to `fetch`', async () => {
  vi.spyOn(globalThis, 'fetch').mockRejectedValue(new Error('Not for the guard.'));
  expect(await writeOverTls({ isTrusted: true })).toMatchObject({ ending: 'sent', stored: 1 });
});

test('it tells a server whose certificate it does not trust nothing, and says why', async () => {
  expect(await writeOverTls({ isTrusted: false })).toEqual({
    ending: 'no-lease',
    stored: 0,
    warnings: expect.arrayContaining([expect.stringContaining('UNABLE_TO_VERIFY_LEAF_SIGNATURE')]),
  });
});
