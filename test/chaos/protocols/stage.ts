import { once } from 'node:events';
import { createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { Engine } from '../../../src/chaos/engine.ts';
import { ServiceEntry, toService } from '../../../src/chaos/service-file.ts';
import { loopback } from '../../../src/chaos/transports/loopback.ts';
import { settle } from '../../../src/chaos/transports/settle.ts';

const HOLD_MS = 20;

/** One entry of `services`, named `it`, on a real port. */
export async function serving(entry: object, schedule = [], folder?: string) {
  const stub = toService(ServiceEntry.parse(entry), folder);
  const engine = new Engine({ it: stub }, schedule);
  const receive = (request) => engine.receive('it', request, { name: 'pod', kill() {} });
  if (!stub.serve) {
    const transport = loopback(HOLD_MS);
    onTestFinished(() => transport.close());
    return { engine, url: await transport.expose(receive) };
  }
  const server = createServer((socket) => stub.serve(socket, (request) => settle(receive(request), HOLD_MS)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { engine, url: `smtp://127.0.0.1:${server.address().port}` };
}
