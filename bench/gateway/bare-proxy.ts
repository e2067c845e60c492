// The least that a proxy in Node does: bare-proxy.js PORT UPSTREAM_PORT
import { Agent, createServer, request } from 'node:http';

const [port, upstream] = process.argv.slice(2).map(Number);
const agent = new Agent({ keepAlive: true });

createServer((incoming, response) => {
  const { method, url: path, headers } = incoming;
  const outgoing = request({ host: '127.0.0.1', port: upstream, method, path, headers, agent }, (answer) =>
    answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
  );
  incoming.pipe(outgoing.on('error', () => response.destroy()));
}).listen(port, '127.0.0.1');
