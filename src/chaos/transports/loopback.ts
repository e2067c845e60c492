import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { listen } from '../../processes/listen.ts';
import { Holds } from './holds.ts';
import type { OpenTransport, Receiver } from './transport.ts';

/** Real HTTP on 127.0.0.1, a port for each receiver, so any program in any language can call it. */
export const loopback: OpenTransport = (holdForMs) => {
  const holds = new Holds(holdForMs);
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
    const reply = await holds.settle(receiver({ method, target, headers, text: await text(request) }));
    if (reply)
      response
        .writeHead(reply.status, { ...reply.headers, 'content-length': Buffer.byteLength(reply.text) })
        .end(reply.text);
    else response.destroy();
  }

  return {
    async expose(receiver) {
      const server = createServer((request, response) => {
        // A sender that dies halfway through its request has made no call.
        carry(receiver, request, response).catch(() => response.destroy());
      });
      servers.push(server);
      return `http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}`;
    },
    async close() {
      holds.releaseAll();
      await Promise.all(
        servers.map((server) => new Promise((closed) => server.close(closed).closeAllConnections())),
      );
    },
  };
};
