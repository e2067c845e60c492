import type { Reply, StubRequest } from '../../../stubs/stub.ts';

/** What the caller gets: a reply, nothing for a while and then a closed connection, or that at once. */
export type Delivery =
  | { kind: 'reply'; reply: Reply }
  | { kind: 'hold'; onOutwaited?: () => void }
  | { kind: 'close' }
  | { kind: 'later'; outcome: Promise<Delivery> };

export type Receiver = (request: StubRequest) => Delivery;

/** Carries requests to receivers, and decides nothing. Only one that intercepts may be open at a time. */
export interface Transport {
  /** Gives a receiver an origin of its own. A transport that intercepts can take the one that is `wanted`. */
  expose(receiver: Receiver, wanted?: string): Promise<string>;
  close(): Promise<void>;
  /** It passes replies on through real timers, which virtual time has to wait for. */
  usesRealTimers?: boolean;
}

/**
 * @param holdForMs How long a held call stays open.
 * @param onStray Told of an intercepted call to an origin that no receiver has.
 */
export type OpenTransport = (holdForMs: number, onStray?: (origin: string) => void) => Transport;

/** Goes on from an outcome once it is known, which is nearly always at once. */
export function onceKnown(outcome: Delivery, next: (known: Delivery) => Delivery): Delivery {
  if (outcome.kind !== 'later') return next(outcome);
  return { kind: 'later', outcome: outcome.outcome.then((known) => onceKnown(known, next)) };
}

/** An address that can never resolve, so a call that slips past an interceptor goes nowhere. */
export function unreachableOrigin(name: string | number): string {
  return `http://stub-${name}.firebreak.invalid`;
}

/** An intercepted socket that is kept alive never ends, so its client must be told where the body does. */
export function closing({ status, headers, text }: Reply): Reply {
  const length = String(Buffer.byteLength(text));
  return { status, text, headers: { ...headers, 'content-length': length, connection: 'close' } };
}
