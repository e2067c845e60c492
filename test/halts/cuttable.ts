import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** A way to the server that can be cut, as a network can. */
export async function cuttable({ url, token }) {
  const link = { isCut: false };
  const sockets = new Set();
  const proxy = createServer((near) => {
    const far = connect(Number(new URL(url).port), '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from
        .on('data', (bytes) => link.isCut || to.write(bytes))
        .on('error', () => {})
        .on('close', () => to.destroy());
    }
  });
  await new Promise((listening) => proxy.listen(0, '127.0.0.1', listening));
  onTestFinished(() => {
    proxy.close();
    for (const socket of sockets) socket.destroy();
  });
  return Object.assign(link, {
    server: { url: `http://127.0.0.1:${proxy.address().port}`, token },
  });
}
