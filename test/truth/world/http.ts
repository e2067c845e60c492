import { once } from 'node:events';
import { createServer, request as open } from 'node:http';
import { text } from 'node:stream/consumers';
import { listen } from '../../../src/pods/listen.ts';
import type { Reply, StubRequest } from '../../../stubs/stub.ts';
import { LOOPBACK } from '../../integration/servers/daemon.ts';

/**
 * A GET, or with a body a POST. It has a connection of its own, since a busy server may retire an idle one just
 * as it is reused.
 */
export async function send(url: string, authorization: string, body?: string) {
  const request = open(url, { method: body ? 'POST' : 'GET', headers: { authorization }, agent: false });
  const [response] = await once(request.end(body), 'response');
  return { status: response.statusCode, headers: {}, text: await text(response) };
}

/** A loopback server. Where `answer` gives nothing or throws, the connection breaks. */
export async function serveHttp(answer: (request: StubRequest) => Promise<Reply | undefined>) {
  const server = createServer((incoming, response) => {
    const { method, url: target, headers } = incoming;
    void text(incoming)
      .then((body) => answer({ method, target, headers, text: body }))
      .then((reply) =>
        reply ? response.writeHead(reply.status, reply.headers).end(reply.text) : response.destroy(),
      )
      .catch(() => response.destroy());
  });
  // A socket that the server retires just as a client reuses it would be a fault that no move asked for.
  server.keepAliveTimeout = 0;
  return {
    url: `http://${LOOPBACK}:${await listen(server, LOOPBACK, 0)}`,
    breakConnections: () => server.closeAllConnections(),
    close: () => server.close().closeAllConnections(),
  };
}
