import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { listen } from '../../src/pods/listen.ts';
import { throwAwayAuthority } from '../../src/pods/sandbox/authority.ts';

/**
 * A reverse proxy on loopback. `meddle` may hold a request up, or give the status with which the proxy answers itself.
 * With TLS it names the server's own address as the host, as nginx does unless it is told otherwise.
 */
export async function reverseProxy(
  target: () => string,
  onEnd: (close: () => void) => void,
  { tls = false } = {},
) {
  const proxy = { url: '', meddle: (_request: IncomingMessage): unknown => undefined };
  async function relay(incoming: IncomingMessage, response: ServerResponse) {
    const status = await proxy.meddle(incoming);
    if (typeof status === 'number') return void response.writeHead(status).end('<h1>Bad gateway</h1>');
    const headers = tls ? { ...incoming.headers, host: new URL(target()).host } : incoming.headers;
    const onward = request(target() + incoming.url, { method: incoming.method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(onward.on('error', () => response.destroy()));
  }
  const context = tls && (await (await throwAwayAuthority()).contextFor('localhost'));
  const server = context
    ? createTlsServer({ SNICallback: (_name, use) => use(null, context) })
    : createServer();
  server.on('request', (incoming, response) => void relay(incoming, response));
  onEnd(() => server.close().closeAllConnections());
  proxy.url = `${tls ? 'https://localhost' : 'http://127.0.0.1'}:${await listen(server, '127.0.0.1', 0)}`;
  return proxy;
}
