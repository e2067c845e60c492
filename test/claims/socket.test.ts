import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { connect, createServer } from 'node:net';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { PACKAGE_ROOT } from '../../src/package-root.ts';
import { listen } from '../../src/pods/listen.ts';
import { listenerOf } from '../../src/server/http.ts';
import { serverWithClaimSockets } from '../../src/server/lane/claim-sockets.ts';
import { openApp } from '../store/app.ts';
import { PATIENCE } from '../support/server.ts';
import { openShop, replicaOf, throwing, TOOLS } from './shop.ts';

type Fate = 'pass' | 'swallow' | 'cut';

/** The real API with its sockets, behind a relay. `line` says what that does to a socket's frames in each direction. */
async function start() {
  const fb = await openApp({ tools: TOOLS, agents: { bot: { leaseFor: '60s' }, other: {} } });
  const answer = listenerOf(fb.app);
  const seen = { posted: 0, onSocket: 0 };
  const { server, closeSockets } = serverWithClaimSockets(
    fb.services,
    (incoming, response) => {
      if (incoming.url === '/api/v1/claims') seen.posted++;
      answer(incoming, response);
    },
    () => seen.onSocket++,
  );
  const port = await listen(server, '127.0.0.1', 0);
  const line = { up: 'pass' as Fate, down: 'pass' as Fate };
  const relay = createServer((near) => {
    const far = connect(port, '127.0.0.1');
    let isSocket = false;
    for (const [way, from, to] of [
      ['up', near, far],
      ['down', far, near],
    ] as const) {
      from.on('error', () => {}).on('close', () => to.destroy());
      from.on('data', (chunk) => {
        const fate = isSocket ? line[way] : 'pass';
        isSocket ||= chunk.includes('101 Switching');
        if (fate === 'pass') to.write(chunk);
        if (fate === 'cut') from.destroy();
      });
    }
  });
  const url = `http://127.0.0.1:${await listen(relay, '127.0.0.1', 0)}`;
  onTestFinished(() => void (closeSockets(), server.close().closeAllConnections(), relay.close()));
  const token = await fb.tokenFor('agent', 'bot');
  const ledger: string[] = [];

  /** A replica that has claimed until its socket is in use. */
  async function replica(options = {}) {
    const made = replicaOf({ project: fb.root, server: { url, token }, ...options }, ledger);
    const before = seen.onSocket;
    const claim = () => made.call('refund', { order: `warm-${Math.random()}` }).then(() => seen.onSocket);
    await expect.poll(claim, PATIENCE).toBeGreaterThan(before);
    ledger.length = 0;
    return made;
  }
  function open(as: string) {
    const socket = new WebSocket(`${url}/api/v1/claims/socket`, {
      headers: { authorization: `Bearer ${as}` },
    });
    onTestFinished(() => socket.on('error', () => {}).terminate());
    return socket;
  }
  return { ...fb, url, token, ledger, seen, line, replica, open };
}

test('claims made side by side each get their own answer over the socket', async () => {
  const { replica, ledger, seen } = await start();
  const { call } = await replica();
  const orders = Array.from({ length: 150 }, (_, n) => `o-${n}`);
  const made = orders.filter((_, n) => n % 3 === 0);
  for (const order of made) await call('refund', { order });
  const { onSocket } = seen;
  const ends = await Promise.all(orders.map((order) => call('refund', { order })));
  expect(ends).toEqual(orders.map((order) => (made.includes(order) ? 'repeat done' : 'sent')));
  expect(ledger.toSorted()).toEqual(orders.map((order) => `refund ${order}`).toSorted());
  expect(seen.onSocket).toBeGreaterThan(onSocket);
});

test.each([
  ['up', 'swallow'],
  ['up', 'cut'],
  ['down', 'swallow'],
  ['down', 'cut'],
])('when the way %s does %s to a claim, it is posted, and the write is sent once', async (way, fate) => {
  const { replica, ledger, seen, line } = await start();
  const { call, warnings } = await replica({ waitForLeaseMs: 60_000 });
  const { posted } = seen;
  line[way] = fate;
  expect(await call('refund', { order: 'o-1' })).toBe('sent');
  expect(await call('refund', { order: 'o-1' })).toBe('repeat done');
  expect(await call('refund', { order: 'o-2' }, { after: throwing({ status: 400 }) })).toBe('threw');
  expect(await call('refund', { order: 'o-2' })).toBe('sent');
  expect([ledger, warnings]).toEqual([['refund o-1', 'refund o-2', 'refund o-2'], []]);
  expect(seen.posted).toBeGreaterThan(posted);
});

test('a server or proxy that takes no socket costs no claim, and is asked for one once', async () => {
  const { replica, link, ledger } = await openShop();
  const { call, warnings } = replica();
  let order = 0;
  const claim = () => call('refund', { order: `o-${order++}` }).then(() => link.sockets);
  await expect.poll(claim, PATIENCE).toBe(1);
  for (let more = 0; more < 20; more++) await claim();
  expect([link.sockets, ledger.length, warnings]).toEqual([1, order, []]);
});

const outcomesOf = (agent: string) => JSON.stringify({ agent, replica: 'a', outcomes: [] });

test('a socket takes a token that may claim, speaks for its agent alone, and ends with the token', async () => {
  const { open, token, tokenFor, api } = await start();
  for (const refused of ['fbt_unknown', await tokenFor('viewer')])
    await expect(once(open(refused), 'open')).rejects.toThrow('403');

  async function fateOf(socket: WebSocket, message: string) {
    if (socket.readyState === socket.CONNECTING) await once(socket, 'open');
    socket.send(message);
    return Promise.race([
      once(socket, 'message').then(([answer]) => String(answer)),
      once(socket, 'close').then(() => 'closed'),
    ]);
  }
  for (const message of [outcomesOf('other'), '{', JSON.stringify({ agent: 'x'.repeat(200_000) })])
    expect(await fateOf(open(token), message)).toBe('closed');

  const socket = open(token).setMaxListeners(0);
  expect(await fateOf(socket, outcomesOf('bot'))).toBe('{}');
  const { id } = (await api('GET tokens')).tokens.find(({ name }) => name === 'bot');
  expect(await api(`DELETE tokens/${id}`)).toMatchObject({ status: 200 });
  await expect.poll(() => fateOf(socket, outcomesOf('bot')), PATIENCE).toBe('closed');
});

test('a request that offers HTTP/2 is answered as any other, body and all', async () => {
  const { url, token } = await start();
  const headers = { authorization: `Bearer ${token}`, connection: 'Upgrade', upgrade: 'h2c' };
  const sent = request(`${url}/api/v1/claims`, { method: 'POST', headers, agent: false });
  const [response] = await once(sent.end(outcomesOf('bot')), 'response');
  expect(response.resume().statusCode).toBe(200);
});

test('an open socket keeps no process alive, and every outcome is heard before it ends', async () => {
  const { url, token, root, seen, leases } = await start();
  const script = `
    import { createGuard } from '${PACKAGE_ROOT}/dist/src/guard/index.js';
    const refund = createGuard({ agent: 'bot', lease: 'none' }).tool('refund', () => ({}));
    for (let order = 0; order < 300; order++) await refund({ order: 'o-' + order });`;
  const env = { FIREBREAK_URL: url, FIREBREAK_TOKEN: token };
  const options = { cwd: root, env, timeout: 40_000 };
  await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], options);
  const states = await leases.selectFrom('claims').select('state').execute();
  expect(states).toEqual(Array.from({ length: 300 }, () => ({ state: 'done' })));
  expect(seen.onSocket).toBeGreaterThan(0);
});
