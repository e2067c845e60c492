import type { OpenTransport } from './transport.ts';

/** Each is loaded on use, because loading an interceptor patches the process. */
export const TRANSPORTS = {
  fetch: async () => (await import('./fetch.ts')).directFetch,
  loopback: async () => (await import('./loopback.ts')).loopback,
  msw: async () => (await import('./msw.ts')).msw,
  nock: async () => (await import('./nock.ts')).nock,
} satisfies Record<string, () => Promise<OpenTransport>>;
