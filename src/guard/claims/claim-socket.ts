import type { WebSocket } from 'ws';
import { SOCKET_IDLE_MS, SOCKET_ROUTE } from '../../policy/claim.ts';
import { addressOf, type ServerAddress } from '../server.ts';

const OPEN_WITHIN_MS = 10_000;
/** A proxy that has refused a socket, or lost what was sent on one, will do so again. */
const AFTER_FAILURE_MS = 60_000;

/**
 * A WebSocket that carries the bodies of `POST claims` and their answers, in order, at less cost than a request each.
 * Nothing depends on it: no claim waits for it to open, and whatever it does not answer is posted.
 */
export class ClaimSocket {
  readonly #server: ServerAddress;
  #socket: WebSocket | undefined;
  #waiting: ((answer?: string) => void)[] = [];
  #lastPostedAt = -Infinity;
  #mayOpenAt = 0;
  #isClosed = false;

  constructor(server: ServerAddress) {
    this.#server = server;
  }

  get isOpen(): boolean {
    return this.#socket !== undefined && this.#socket.readyState === this.#socket.OPEN;
  }

  /** The answer, or nothing once the socket has ended. The caller keeps the process alive meanwhile. */
  ask(body: string): Promise<string | undefined> {
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      this.#socket?.send(body);
    });
  }

  /** Opens it if this claim came so soon after the last that a socket would still have been there. */
  notePosted(): void {
    const now = performance.now();
    const isWanted = now - this.#lastPostedAt < SOCKET_IDLE_MS;
    this.#lastPostedAt = now;
    if (!isWanted || this.#socket || now < this.#mayOpenAt) return;
    this.#mayOpenAt = now + AFTER_FAILURE_MS;
    this.#open().catch(() => {});
  }

  /** Ends this socket, and has all that wait on it posted. */
  drop(): void {
    this.#socket?.terminate();
    this.#socket = undefined;
    if (this.#waiting.length > 0) this.#mayOpenAt = performance.now() + AFTER_FAILURE_MS;
    for (const resolve of this.#waiting.splice(0)) resolve();
  }

  close(): void {
    this.#isClosed = true;
    this.drop();
  }

  async #open(): Promise<void> {
    const url = addressOf(this.#server, SOCKET_ROUTE);
    const [ws, http] = await Promise.all([
      import('ws'),
      url.protocol === 'https:' ? import('node:https') : import('node:http'),
    ]);
    if (this.#isClosed) return;
    const socket = new ws.WebSocket(url, {
      headers: { authorization: `Bearer ${this.#server.token}` },
      // It goes the way that a request would, through the same proxy and with the same certificates.
      agent: http.default.globalAgent,
      handshakeTimeout: OPEN_WITHIN_MS,
      perMessageDeflate: false,
      finishRequest: (request) => void request.on('socket', (line) => line.unref()).end(),
    });
    this.#socket = socket
      .on('open', () => (this.#mayOpenAt = 0))
      .on(
        'message',
        (answer: Buffer) => this.#socket === socket && this.#waiting.shift()?.(answer.toString()),
      )
      .on('close', () => this.#socket === socket && this.drop())
      .on('error', () => {});
  }
}
