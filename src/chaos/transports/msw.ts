import { http, HttpResponse } from 'msw';
import { setupServer } from 'msw/node';
import { fromRequest, toResponse } from '../../../stubs/stub.ts';
import { Holds } from './holds.ts';
import type { OpenTransport, Receiver } from './transport.ts';

export const msw: OpenTransport = (holdForMs) => {
  const holds = new Holds(holdForMs);
  const receivers = new Map<string, Receiver>();
  // One handler for everything: even in error mode, MSW lets an unhandled `.json` path reach the network.
  const server = setupServer(
    http.all('*', async ({ request }) => {
      const receiver = receivers.get(new URL(request.url).origin);
      const reply = receiver && (await holds.settle(receiver(await fromRequest(request))));
      return reply ? toResponse(reply) : HttpResponse.error();
    }),
  );
  server.listen();
  return {
    async expose(receiver) {
      const origin = `http://stub-${receivers.size}.firebreak.invalid`;
      receivers.set(origin, receiver);
      return origin;
    },
    async close() {
      holds.releaseAll();
      server.close();
    },
  };
};
