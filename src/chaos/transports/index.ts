import type { OpenTransport } from './transport.ts';

/** Each is loaded on use, because loading an interceptor patches the process. */
export const TRANSPORTS = {
  loopback: async () => (await import('./loopback.ts')).loopback,
  msw: async () => (await import('./msw.ts')).msw,
  nock: async () => (await import('./nock.ts')).nock,
} satisfies Record<string, () => Promise<OpenTransport>>;
export type TransportName = keyof typeof TRANSPORTS;
