import type { Reply, StubRequest } from '../../../stubs/stub.ts';

/** What the caller gets: a reply, nothing for a while and then a closed connection, or that at once. */
export type Outcome = { kind: 'reply'; reply: Reply } | { kind: 'hold' } | { kind: 'close' };

export type Receiver = (request: StubRequest) => Outcome;

/** Carries requests to receivers, and decides nothing. Only one that intercepts may be open at a time. */
export interface Transport {
  /** Gives a receiver an origin of its own. */
  expose(receiver: Receiver): Promise<string>;
  close(): Promise<void>;
}

/** @param holdForMs How long a held call stays open. */
export type OpenTransport = (holdForMs: number) => Transport;
