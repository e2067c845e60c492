import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { loadProject } from '../../src/config/project.ts';
import { startGateway } from '../../src/gateway/gateway.ts';
import { listen } from '../../src/pods/listen.ts';
import { bySeq } from '../../src/policy/event.ts';
import { listenerOf } from '../../src/server/http.ts';
import { readEvents } from '../../src/store/traces.ts';
import { openApp, projectWith } from '../store/app.ts';
import { PATIENCE } from '../support/server.ts';

export const SOON = { ...PATIENCE, interval: 5 };

export const TOOLS = {
  lookup: {
    effect: 'read',
    args: { id: 'pseudonym' },
    result: { days: { int: [0, 365] }, order: 'pseudonym' },
  },
  refund: {
    identity: ['order'],
    args: { order: 'pseudonym', amount: { int: [0, 1000] }, reason: 'prose' },
    result: { id: 'reference' },
  },
  upload: {},
};
export const ROUTES = { 'POST /refunds': 'refund', 'GET /orders/:id': 'lookup', 'POST /files': 'upload' };

export async function serving(listener: (request: IncomingMessage, response: ServerResponse) => unknown) {
  const server = createServer((incoming, response) => void listener(incoming, response));
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}`;
}

export function json(response: ServerResponse, data: unknown, status = 200) {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(data));
}

/** A service that keeps each request that it gets. */
export async function service(
  answer = (response, _seen): unknown => json(response, { id: 're_1', days: 3 }),
) {
  const seen = [];
  const url = await serving(async (incoming, response) => {
    const { method, url: target, headers } = incoming;
    const bytes = await buffer(incoming).catch(() => Buffer.alloc(0));
    seen.push({ method, target, headers, bytes, body: bytes.toString() });
    await answer(response, seen.at(-1));
  });
  return { url, seen };
}

/** The real API and store on a port, for a project whose agent `bot` has these upstreams. */
export async function firebreakWith(upstreams: object, { files = {}, agent = {}, ...config } = {}) {
  const policy = { agents: { bot: { upstreams, ...agent } }, tools: TOOLS, models: ['gpt-4o'], ...config };
  const fb = await openApp({}, undefined, projectWith(policy, undefined, files));
  const [listener, delays] = [listenerOf(fb.app), { claimsMs: 0 }];
  const url = await serving((incoming, response) =>
    delays.claimsMs && incoming.url.endsWith('/claims')
      ? setTimeout(listener, delays.claimsMs, incoming, response)
      : listener(incoming, response),
  );
  const server = { url, token: await fb.tokenFor('agent', 'bot') };
  const stored = async () => (await readEvents(fb.store, {})).toSorted(bySeq);
  return {
    ...fb,
    server,
    env: { FIREBREAK_URL: server.url, FIREBREAK_TOKEN: server.token },
    stored,
    /** Has the server slow to hear of claims from now on. */
    delayClaims: () => void (delays.claimsMs = 100),
    claims: async () =>
      (await fb.services.leases.selectFrom('claims').select('state').execute()).map(({ state }) => state),
    /** The stored events, once so many have ended. */
    async events(count: number) {
      await expect
        .poll(async () => (await stored()).filter((one) => !one.unfinished), SOON)
        .toHaveLength(count);
      return stored();
    },
    /** Halts the agent, and waits until its replicas have heard. */
    async halt(scope: unknown = 'writes') {
      await fb.api('POST agents/bot/halt', { scope });
      await expect
        .poll(async () => (await fb.api('GET agents/bot')).halts.map(({ proof }) => proof.status), SOON)
        .not.toContain('pending');
    },
  };
}

/** One more gateway of that project, in this process. */
export async function gatewayOf({ root, server }, options = {}) {
  const project = loadProject(root);
  const warnings: string[] = [];
  const gateway = await startGateway({
    agent: 'bot',
    project,
    upstreams: project.config.agents.bot.upstreams,
    host: '127.0.0.1',
    port: 0,
    server,
    onWarning: (text) => warnings.push(text),
    ...options,
  });
  onTestFinished(() => gateway.close());
  return { ...gateway, warnings, send: (line: string, how = {}) => send(gateway.url, line, how) };
}

export async function sidecar(upstreams: object, config = {}, options = {}) {
  const fb = await firebreakWith(upstreams, config);
  return { fb, ...(await gatewayOf(fb, options)) };
}

/** One request with its path and bytes exactly as given. An object is sent as JSON, and `job` as the work id. */
export async function send(url: string, line: string, { body, job, headers = {}, signal } = {}) {
  const [method, path] = line.split(' ');
  const isJson = typeof body === 'object' && !Buffer.isBuffer(body);
  const all = {
    ...(isJson && { 'content-type': 'application/json' }),
    ...(job && { 'firebreak-work-id': job }),
    ...headers,
  };
  const response = await new Promise<IncomingMessage>((resolve, reject) =>
    request(url, { method, path, headers: all, signal }, resolve)
      .on('error', reject)
      .end(isJson ? JSON.stringify(body) : body),
  );
  const bytes = await buffer(response);
  const text = bytes.toString();
  return {
    status: response.statusCode,
    headers: response.headers,
    bytes,
    text,
    json: () => JSON.parse(text),
  };
}
