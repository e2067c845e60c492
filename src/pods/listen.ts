import { once } from 'node:events';
import type { Server } from 'node:net';

/** Starts listening, and gives the port, which the system picks if `port` is 0. */
export async function listen(server: Server, host: string, port: number): Promise<number> {
  await once(server.listen(port, host), 'listening');
  const address = server.address();
  return typeof address === 'object' && address ? address.port : port;
}
