import type { OpenTransport } from './transport.ts';

/** Each is loaded on use, because loading an interceptor patches the process. */
export const TRANSPORTS = {
  fetch: async () => withDirectFetch((await import('./node-http.ts')).nodeHttp),
  loopback: async () => (await import('./loopback.ts')).loopback,
  msw: async () => withDirectFetch((await import('./msw.ts')).msw),
  nock: async () => (await import('./nock.ts')).nock,
} satisfies Record<string, () => Promise<OpenTransport>>;

/** Leaves `node:http` to one transport, and has `fetch` take the quickest way. */
async function withDirectFetch(openHttp: OpenTransport): Promise<OpenTransport> {
  const { directFetch } = await import('./fetch.ts');
  return (holdForMs, onStray) => {
    const [direct, http] = [directFetch(holdForMs, onStray), openHttp(holdForMs, onStray)];
    return {
      expose: async (receiver, wanted) => http.expose(receiver, await direct.expose(receiver, wanted)),
      async close() {
        await Promise.all([http.close(), direct.close()]);
      },
    };
  };
}
