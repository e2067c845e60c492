import { once } from 'node:events';
import { lookup } from 'node:dns/promises';
import { createServer, type Server } from 'node:net';
import { errorCode, InputError } from '../errors.ts';

/** Starts listening, and gives the port, which the system picks if `port` is 0. */
export async function listen(server: Server, host: string, port: number): Promise<number> {
  await once(server.listen(port, host), 'listening');
  const address = server.address();
  return typeof address === 'object' && address ? address.port : port;
}

/** `HOST:PORT` for another program to listen on. It was free a moment ago. Port 0 picks one. */
export async function freeAddress(host: string, port: number): Promise<string> {
  const probe = createServer();
  try {
    const { address, family } = await lookup(host);
    const bound = await listen(probe, address, port);
    await once(probe.close(), 'close');
    return family === 6 ? `[${address}]:${bound}` : `${address}:${bound}`;
  } catch (error) {
    throw new InputError(`Cannot listen on port ${port} of ${host} (${errorCode(error) ?? 'refused'}).`);
  }
}
