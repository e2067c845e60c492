import { http, HttpResponse } from 'msw';
import { setupServer } from 'msw/node';
import { fromRequest, toResponse } from '../../../stubs/stub.ts';
import { settle } from './settle.ts';
import { type OpenTransport, type Receiver, unreachableOrigin } from './transport.ts';

export const msw: OpenTransport = (holdForMs, onStray) => {
  const receivers = new Map<string, Receiver>();
  // One handler for everything: even in error mode, MSW lets an unhandled `.json` path reach the network.
  const server = setupServer(
    http.all('*', async ({ request }) => {
      const { origin } = new URL(request.url);
      const receiver = receivers.get(origin);
      if (!receiver) onStray?.(origin);
      const reply =
        receiver && (await settle(receiver(await fromRequest(request)), holdForMs, request.signal));
      return reply ? toResponse(reply) : HttpResponse.error();
    }),
  );
  // MSW copies each reply for its listeners. Until that copy is read, a client that cancels the body waits for ever.
  server.events.on('response:mocked', ({ response }) => void response.arrayBuffer().catch(() => {}));
  server.listen();
  return {
    async expose(receiver, origin = unreachableOrigin(receivers.size)) {
      receivers.set(origin, receiver);
      return origin;
    },
    close: async () => server.close(),
  };
};
