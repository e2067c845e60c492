import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { CONNECTORS } from '../../src/builtins/connectors/index.ts';
import { Config } from '../../src/config/config.ts';
import { Plugins } from '../../src/plugin/registry.ts';
import { listen } from '../../src/pods/listen.ts';
import { Service } from '../../stubs/service.ts';
import { folderWith } from '../support/folder.ts';

/** A secret as `firebreak.yaml` names one. Its file goes when the test ends. */
export function secret(value: string) {
  return { file: join(folderWith({ secret: value }), 'secret') };
}

/** A connector, from settings as `firebreak.yaml` would give them. */
export function connector(kind, settings: object, root = folderWith()) {
  const project = { root, config: Config.parse({ connectors: { vendor: settings } }) };
  return new Plugins(project, CONNECTORS).connect(kind, 'vendor');
}

/** Serves a stub on loopback until the test ends. `hangUp` makes it drop every request, or answer again. */
export async function serveStub(stub) {
  const service = new Service('stub', stub, []);
  const requests: string[] = [];
  let isDown = false;
  const server = createServer((request, response) => {
    if (isDown) return void response.destroy();
    void text(request).then(async (body) => {
      const { method, url: target, headers } = request;
      requests.push(`${method} ${target.split('?')[0]}`);
      const handled = await service.match({ method, target, headers, text: body })?.begin()();
      const reply = handled?.reply ?? { status: 404 };
      response.writeHead(reply.status, reply.headers).end(reply.text);
    });
  });
  const url = `http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}`;
  onTestFinished(() => server.close().closeAllConnections());
  return { url, requests, hangUp: (isHangingUp = true) => (isDown = isHangingUp) };
}

/** The host and port of a server that hangs up on everyone. */
export async function deadAddress() {
  const server = createServer().on('connection', (socket) => socket.once('data', () => socket.destroy()));
  const port = await listen(server, '127.0.0.1', 0);
  onTestFinished(() => void server.close());
  return `127.0.0.1:${port}`;
}
