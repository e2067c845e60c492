import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { listen } from '../../pods/listen.ts';
import { settle } from './settle.ts';
import type { OpenTransport, Receiver } from './transport.ts';

const MAX_BODY_BYTES = 32 * 1024 * 1024;

/** Real HTTP on 127.0.0.1, a port for each receiver, so any program in any language can call it. */
export const loopback: OpenTransport = (holdForMs) => {
  const servers: Server[] = [];

  async function carry(
    receiver: Receiver,
    request: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> {
    const { method = 'GET', url: target = '/' } = request;
    const headers = Object.fromEntries(
      Object.entries(request.headers).map(([name, value]) => [name, String(value)]),
    );
    const left = new AbortController();
    response.once('close', () => left.abort());
    const outcome = receiver({ method, target, headers, text: await text(bounded(request)) });
    const reply = await settle(outcome, holdForMs, left.signal);
    if (!reply) return void response.destroy();
    response.writeHead(reply.status, { ...reply.headers, 'content-length': Buffer.byteLength(reply.text) });
    response.end(reply.text);
  }

  return {
    async expose(receiver) {
      const server = createServer((request, response) => {
        // A sender that dies halfway through its request has made no call.
        carry(receiver, request, response).catch(() => response.destroy());
      });
      // Closing an idle connection just as a client reuses it would be a fault that no schedule names.
      server.keepAliveTimeout = 0;
      servers.push(server);
      return `http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}`;
    },
    async close() {
      await Promise.all(
        servers.map((server) => new Promise((closed) => server.close(closed).closeAllConnections())),
      );
    },
  };
};

async function* bounded(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of body) {
    if ((bytes += chunk.length) > MAX_BODY_BYTES) throw new RangeError('The body is too large.');
    yield chunk;
  }
}
