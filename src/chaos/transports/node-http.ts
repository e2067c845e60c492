import http from 'node:http';
import https from 'node:https';
import { Socket } from 'node:net';
import { Patches } from '../in-process/patches.ts';
import { carry } from './loopback.ts';
import { type OpenTransport, type Receiver, unreachableOrigin } from './transport.ts';

/** One end of a connection that never leaves memory. */
class MemorySocket extends Socket {
  peer: MemorySocket | undefined;

  override _read(): void {}

  override _write(chunk: unknown, encoding: BufferEncoding, done: () => void): void {
    this.peer?.push(chunk, encoding);
    done();
  }

  override _writev(chunks: { chunk: unknown; encoding: BufferEncoding }[], done: () => void): void {
    for (const { chunk, encoding } of chunks) this.peer?.push(chunk, encoding);
    done();
  }

  override _final(done: () => void): void {
    this.#hangUp();
    done();
  }

  override _destroy(error: Error | null, done: (error?: Error | null) => void): void {
    this.#hangUp();
    super._destroy(error, done);
  }

  #hangUp(): void {
    this.peer?.push(null);
    this.peer = undefined;
  }
}

/** Connects each client of `node:http` and `node:https` to Node's own HTTP server, through memory. */
export const nodeHttp: OpenTransport = (holdForMs, onStray) => {
  const receivers = new Map<string, Receiver>();
  const callees = new WeakMap<Socket, Receiver>();
  const server = http.createServer((request, response) => {
    // A pooled connection would outlive its pod.
    response.shouldKeepAlive = response.sendDate = false;
    carry(callees.get(request.socket) ?? (() => ({ kind: 'close' })), holdForMs, request, response);
  });

  function connect(scheme: string, { host, port }: http.ClientRequestArgs): Socket {
    const { origin } = new URL(`${scheme}://${host?.includes(':') ? `[${host}]` : host}:${port}`);
    const [near, far] = [new MemorySocket(), new MemorySocket()];
    [near.peer, far.peer] = [far, near];
    const receiver = receivers.get(origin);
    if (receiver) callees.set(far, receiver);
    else onStray?.(origin);
    server.emit('connection', far);
    // A killed pod never closes its sockets, and the client's agent would hold them for ever.
    process.nextTick(() => near.emit('agentRemove'));
    return near;
  }

  const patches = new Patches();
  for (const [scheme, { Agent }] of Object.entries({ http, https }))
    patches.set(Agent.prototype, 'createConnection', (options: http.ClientRequestArgs) =>
      connect(scheme, options),
    );
  return {
    async expose(receiver, origin = unreachableOrigin(receivers.size)) {
      receivers.set(origin, receiver);
      return origin;
    },
    close: async () => patches.undo(),
  };
};
