import { ClientRequest } from 'node:http';
import { Socket } from 'node:net';
import type { Patches } from './patches.ts';

/**
 * Puts the timeouts of clients built on node:http on virtual time. Node keeps them on a timer of its own, which
 * no fake clock reaches, so such a client would wait out every held call and never take its timeout's path.
 * @param isAgent Whether the agent is the one who is running.
 */
export function virtualSocketTimeouts(patches: Patches, isAgent: () => boolean): void {
  const timers = new WeakMap<Socket, NodeJS.Timeout | undefined>();

  function arm(socket: Socket, ms: number): void {
    if (!timers.has(socket)) socket.once('close', () => clearTimeout(timers.get(socket)));
    clearTimeout(timers.get(socket));
    timers.set(socket, ms > 0 ? setTimeout(() => socket.emit('timeout'), ms) : undefined);
  }

  patches.wrap(Socket.prototype, 'setTimeout', ([ms, onTimeout], original, socket) => {
    if (!isAgent() || socket.destroyed) return original();
    arm(socket, Number(ms));
    if (typeof onTimeout !== 'function') return socket;
    return socket.once('timeout', () => Reflect.apply(onTimeout, socket, []));
  });

  // A request waits for its socket to connect before it starts this timeout, and an intercepted socket
  // connects only once it has a reply.
  patches.wrap(ClientRequest.prototype, 'setTimeout', ([ms], original, request) => {
    if (isAgent()) {
      if (request.socket) arm(request.socket, Number(ms));
      else request.once('socket', (socket) => arm(socket, Number(ms)));
    }
    return original();
  });
}
