import { ClientRequestInterceptor } from '@mswjs/interceptors/ClientRequest';
import { fromRequest, toResponse } from '../../../stubs/stub.ts';
import { settle } from './settle.ts';
import { closing, type OpenTransport, type Receiver, unreachableOrigin } from './transport.ts';

/** MSW's interceptor for `node:http`, with none of its handlers or events. */
export const msw: OpenTransport = (holdForMs, onStray) => {
  const receivers = new Map<string, Receiver>();
  const interceptor = new ClientRequestInterceptor();
  // The interceptor waits for this, and lets a request that it leaves unanswered reach the network.
  // oxlint-disable-next-line typescript/no-misused-promises
  interceptor.on('request', async ({ request, controller }) => {
    const { origin } = new URL(request.url);
    const receiver = receivers.get(origin);
    if (!receiver) onStray?.(origin);
    const reply = receiver && (await settle(receiver(await fromRequest(request)), holdForMs, request.signal));
    if (reply) controller.respondWith(toResponse(closing(reply)));
    else controller.errorWith(Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' }));
  });
  interceptor.apply();
  return {
    async expose(receiver, origin = unreachableOrigin(receivers.size)) {
      receivers.set(origin, receiver);
      return origin;
    },
    close: async () => interceptor.dispose(),
  };
};
