import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { MAX_BODY_BYTES, requestOf } from '../../../stubs/request.ts';
import { listen } from '../../pods/listen.ts';
import { settle } from './settle.ts';
import type { OpenTransport, Receiver } from './transport.ts';

/** Answers one request of a real HTTP server. */
export function carry(
  receiver: Receiver,
  holdForMs: number,
  request: IncomingMessage,
  response: ServerResponse,
): void {
  const { method = 'GET', url: target = '/' } = request;
  const headers = Object.fromEntries(
    Object.entries(request.headers).map(([name, value]) => [name, String(value)]),
  );
  const left = new AbortController();
  response.once('close', () => left.abort('closed'));
  bodyOf(request)
    .then((body) => settle(receiver(requestOf(method, target, headers, body)), holdForMs, left.signal))
    .then((reply) => {
      if (!reply) return response.destroy();
      response.writeHead(reply.status, { ...reply.headers, 'content-length': Buffer.byteLength(reply.text) });
      return response.end(reply.text);
    })
    // A sender that dies halfway through its request has made no call.
    .catch(() => response.destroy());
}

/** Real HTTP on 127.0.0.1, a port for each receiver, so any program in any language can call it. */
export const loopback: OpenTransport = (holdForMs) => {
  const servers: Server[] = [];

  return {
    async expose(receiver) {
      const server = createServer((request, response) => carry(receiver, holdForMs, request, response));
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

async function bodyOf(request: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request) {
    if ((bytes += chunk.length) > MAX_BODY_BYTES) throw new RangeError('The body is too large.');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
