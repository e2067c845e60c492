// What Amazon and Redis have, and MinIO and Valkey lack: an archive tier, and the JSON module.
import { createServer as createHttpServer, request } from 'node:http';
import { connect, createServer } from 'node:net';
import { pipeline, Transform } from 'node:stream';
import { listen } from '../../../src/pods/listen.ts';
import { LOOPBACK } from '../../integration/servers/daemon.ts';

/** S3, in which an object with `archived` in its name cannot be read. */
export async function withArchive(endpoint: string) {
  const server = createHttpServer((incoming, response) => {
    const { method, headers, url } = incoming;
    if (method === 'GET' && url.includes('archived')) {
      response.writeHead(403).end('<Error><Code>InvalidObjectState</Code></Error>');
      return;
    }
    const onward = request(endpoint + url, { method, headers, agent: false }, (answer) =>
      pipeline(answer, response.writeHead(answer.statusCode, answer.headers), () => {}),
    );
    incoming.pipe(onward.on('error', () => response.destroy()));
  });
  return {
    url: `http://${LOOPBACK}:${await listen(server, LOOPBACK, 0)}`,
    close: () => server.close().closeAllConnections(),
  };
}

/** Redis, in which a hash whose name ends in `.json` is a RedisJSON key. Its field `$` is the document. */
export async function withJsonModule(address: string) {
  const url = new URL(address);
  const port = Number(url.port);
  const server = createServer((client) => {
    const translating = new Transform({
      transform: (chunk, _encoding, pass) => pass(null, translate(chunk.toString('latin1'))),
    });
    pipeline(client, translating, connect(port, LOOPBACK), client, () => {});
  });
  url.port = String(await listen(server, LOOPBACK, 0));
  return { url: url.href, close: () => server.close() };
}

function translate(commands: string) {
  const translated = commands
    .replaceAll(/\$4\r\ntype\r\n\$\d+\r\n\S+\.json\r\n/gi, () => '$4\r\nECHO\r\n$9\r\nReJSON-RL\r\n')
    .replaceAll(
      /\*2\r\n\$8\r\nJSON\.GET\r\n(\$\d+\r\n\S+\r\n)/gi,
      (_command, key) => `*3\r\n$4\r\nHGET\r\n${key}$1\r\n$\r\n`,
    );
  return Buffer.from(translated, 'latin1');
}
