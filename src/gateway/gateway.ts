import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { UpstreamConfig } from '../config/upstreams.ts';
import { errorCode, InputError, safeMessage } from '../errors.ts';
import { listen } from '../pods/listen.ts';
import { admit, isLoopback, TOKEN_VARIABLE } from './access.ts';
import { Calls, type CallsOptions } from './calls.ts';
import { answerError, answerJson, GatewayError } from './errors.ts';
import { HttpTools } from './http/tools.ts';
import { jobOf } from './job.ts';
import { McpEndpoint } from './mcp/endpoint.ts';
import { ModelProvider } from './model.ts';
import type { Exchange } from './exchange.ts';
import { Outlet } from './outlet.ts';
import { endOfTurn } from './turn.ts';
import { Upstream } from './upstream.ts';

const PROTOCOLS = { http: HttpTools, mcp: McpEndpoint, model: ModelProvider };
const TARGET = /^\/([^/?]*)([^?]*)\??(.*)$/s;
/** A service would resolve these, to a path that is outside its `url` or is another route than the one that matched. */
const DOT_SEGMENT = /(\/|\\|%2f|%5c)(\.|%2e){1,2}(\/|\\|%2f|%5c|;|$)|#/i;
/** A client that reuses a connection as the gateway closes it cannot know whether its write was sent. */
const KEEP_ALIVE_MS = 15 * 60_000;

export interface GatewayOptions extends CallsOptions {
  upstreams: Record<string, UpstreamConfig>;
  host: string;
  port: number;
  /** What callers have to show. It is needed beyond loopback. */
  token?: string | undefined;
}

export interface Gateway {
  url: string;
  /** Lets writes in flight end, delivers the events and gives the lease back. */
  close(): Promise<void>;
}

/** Serves an agent's upstreams, each under its name, behind one guard. */
export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { upstreams: configs, host, port, token, ...guarding } = options;
  if (!isLoopback(host) && !token)
    throw new InputError(
      `On ${host}, others could call through the gateway with its keys. Set ${TOKEN_VARIABLE} to a secret that callers must send.`,
    );
  const upstreams = Object.entries(configs).map(
    ([name, config]) => new Upstream(name, config, options.project.root),
  );
  if (!Calls.isReplay()) for (const upstream of upstreams) upstream.held();

  // An upload takes as long as it takes.
  const server = createServer({ requestTimeout: 0, headersTimeout: 60_000, keepAliveTimeout: KEEP_ALIVE_MS });
  // Before the guard is made, so that a gateway which cannot start never counts as a replica.
  const bound = await listen(server, host, port).catch((error: unknown) => {
    throw new InputError(`Cannot listen on port ${port} of ${host} (${errorCode(error) ?? 'refused'}).`);
  });
  server.unref();
  const calls = new Calls(guarding);
  server.ref();
  const served = new Map(
    upstreams.map((upstream) => [
      upstream.name,
      { upstream, protocol: new PROTOCOLS[upstream.config.protocol](calls, upstream) },
    ]),
  );

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    // A request that is pipelined behind another waits for its answer. Until then, nothing would say that its caller has left.
    if (!response.socket) await once(response, 'socket');
    await endOfTurn();
    const [, name = '', path = '', query = ''] = TARGET.exec(request.url ?? '') ?? [];
    const job = name === 'healthz' ? jobOf(request.headers) : undefined;
    // A probe has no token, and may do nothing but ask.
    if (!job || job.promptVersion) admit(request.headers, token);
    if (job) {
      calls.notePrompt(job);
      return answerJson(response, 200, { status: 'ok' });
    }
    const found = served.get(name);
    if (!found) {
      const known = [...served.keys()].map((one) => `/${one}`).join(', ');
      throw new GatewayError(
        404,
        'no-upstream',
        `The path must begin with the name of an upstream: ${known}.`,
      );
    }
    const exchange = {
      upstream: found.upstream,
      request,
      response,
      outlet: new Outlet(response),
      path,
      query,
    };
    checkRequest(exchange);
    try {
      await found.protocol.handle(exchange);
    } finally {
      exchange.outlet.release();
    }
  }

  server.on('request', (request, response) => {
    handle(request, response).catch((error: unknown) => {
      // A client may not read the answer until it has sent all of its body.
      request.resume();
      if (error instanceof GatewayError) return answerError(response, error);
      calls.warn(safeMessage(error));
      answerError(response, new GatewayError(500, 'unknown', safeMessage(error)));
    });
  });

  return {
    url: `http://${host.includes(':') ? `[${host}]` : host}:${bound}`,
    async close() {
      server.close();
      await calls.close();
      server.closeAllConnections();
      await Promise.all(upstreams.map(({ pool }) => pool.destroy()));
    },
  };
}

function checkRequest({ request: { method, headers }, path }: Exchange): void {
  if (DOT_SEGMENT.test(path))
    throw new GatewayError(400, 'bad-request', 'A path through the gateway may not hold "..", "." or "#".');
  if (method === 'TRACE')
    throw new GatewayError(405, 'bad-request', "TRACE would show the upstream's key, and is not passed on.");
  if (headers.upgrade?.toLowerCase() === 'websocket')
    throw new GatewayError(
      501,
      'bad-request',
      'The gateway cannot see the calls in a WebSocket, and carries none.',
    );
}
