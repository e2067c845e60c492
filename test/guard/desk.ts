import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { LeaseRequest } from '../../src/policy/halt.ts';
import { folderWith } from '../support/folder.ts';
import { PATIENCE } from '../support/server.ts';
import { CONFIG, newGuard } from './guarded.ts';

const KEY = 'a-pseudonym-key-that-only-tests-use-0123456789';

const LEASE_MS = 60_000;
const SOON = { ...PATIENCE, interval: 2 };

/** A lease server that answers only when the test says so. */
export async function leaseDesk() {
  const held = [];
  const now = performance.now.bind(performance);
  let skippedMs = 0;
  const desk = {
    url: '',
    /** Every lease request, in order. */
    requests: [],
    events: [],
    eventStatus: 200,
    /** How many more batches of events meet a closed connection. */
    eventDrops: 0,
    /** How many polls the guard hung up on. */
    hungUp: 0,
    /** The poll that the guard is waiting on. */
    poll: async () => (await vi.waitUntil(() => held.at(-1), SOON)).request,
    /** Answers that poll, and gives the next one, which shows that the answer is in force. */
    async grant(grant = {}) {
      await desk.poll();
      for (const { response } of held.splice(0))
        response.end(JSON.stringify({ epoch: 0, halts: [], leaseMs: LEASE_MS, ...grant }));
      return desk.poll();
    },
    /** Closes the connection of the poll that the guard is waiting on, and gives the next one. */
    async drop() {
      await desk.poll();
      for (const { response } of held.splice(0)) response.destroy();
      return desk.poll();
    },
    /** Answers that poll with this status, and gives the next one. */
    async turnDown(status) {
      await desk.poll();
      for (const { response } of held.splice(0)) response.writeHead(status).end('{}');
      return desk.poll();
    },
    /** Moves the monotonic clock on by one lease, as a blocked thread finds it. */
    skipLease() {
      if (skippedMs === 0) {
        performance.now = () => now() + skippedMs;
        onTestFinished(() => void Reflect.deleteProperty(performance, 'now'));
      }
      skippedMs += LEASE_MS;
    },
    /** Answers too late, so that the halts are in force and the lease is not. */
    async lapse(grant = {}) {
      await desk.poll();
      desk.skipLease();
      return desk.grant(grant);
    },
  };
  const server = createServer((incoming, response) => void receive(incoming, response));
  async function receive(incoming, response) {
    const body = await json(incoming);
    if (incoming.url.endsWith('/events')) {
      if (desk.eventDrops-- > 0) return response.destroy();
      if (desk.eventStatus === 200) desk.events.push(...body.events);
      return response.writeHead(desk.eventStatus).end('{}');
    }
    const poll = { request: LeaseRequest.parse(body), response };
    desk.requests.push(poll.request);
    if (poll.request.leaving) return response.end('{}');
    held.push(poll);
    return response.on('close', () => {
      if (!held.includes(poll)) return;
      held.splice(held.indexOf(poll), 1);
      desk.hungUp++;
    });
  }
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  onTestFinished(() => server.close().closeAllConnections());
  desk.url = `http://127.0.0.1:${server.address().port}`;
  return desk;
}

/** A guard whose first request for a lease has yet to be answered. */
export async function guardAtDesk(options = {}) {
  const desk = await leaseDesk();
  const root = folderWith({ 'firebreak.yaml': `${CONFIG}pseudonymKeys: [{ file: key }]`, key: KEY });
  const made = newGuard({ server: { url: desk.url, token: 'token' }, ...options }, root);
  onTestFinished(() => made.guard.close());
  return { ...made, desk };
}
