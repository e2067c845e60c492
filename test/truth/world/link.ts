import { json } from '../../../stubs/stub.ts';
import { send, serveHttp } from './http.ts';

/** The network between one pod and Firebreak. While it is `lagging`, leases pass and the events of tools do not. */
export class Link {
  state: 'up' | 'lagging' | 'cut' = 'up';
  /** The replica's name, once the server has answered its request for a lease. */
  replica: string | undefined;
  /** The serials of the calls whose ends the server has acknowledged. */
  readonly delivered = new Set<number>();
  #server;

  async open(firebreak) {
    this.#server = await serveHttp((request) => this.#carry(firebreak.url, request));
    return this.#server.url;
  }

  cut() {
    this.state = 'cut';
    this.#server.breakConnections();
  }

  close() {
    this.#server.close();
  }

  async #carry(url, { target, headers, text }) {
    if (this.state === 'cut') return undefined;
    const { replica, events = [] } = JSON.parse(text);
    if (this.state === 'lagging' && events.some(({ kind }) => kind === 'tool')) return json({}, 503);
    const reply = await send(url + target, headers.authorization, text);
    if (reply.status === 200) {
      this.replica ??= replica;
      for (const { args, unfinished } of events) if (!unfinished) this.delivered.add(args.serial);
    }
    return reply;
  }
}
