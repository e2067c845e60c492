import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import type { Outlet } from './outlet.ts';
import type { Upstream } from './upstream.ts';

/** One request of the agent's. */
export interface Exchange {
  upstream: Upstream;
  request: IncomingMessage;
  response: ServerResponse;
  outlet: Outlet;
  /** What follows the upstream's name. */
  path: string;
  query: string;
}

/** The parts of a request that the gateway may change on its way. */
export interface Outgoing {
  headers: IncomingHttpHeaders;
  query: string;
  body: Buffer | Readable | undefined;
}
