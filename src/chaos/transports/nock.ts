import interceptor from 'nock';
import { settle } from './settle.ts';
import { type OpenTransport, type Receiver, unreachableOrigin } from './transport.ts';

const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'];

export const nock: OpenTransport = (holdForMs, onStray) => {
  const receivers = new Map<string, Receiver>();
  if (!interceptor.isActive()) interceptor.activate();
  interceptor.disableNetConnect();
  const scope = interceptor(/./).persist();
  for (const method of METHODS) {
    scope.intercept(/./, method).reply(async function (target, body) {
      const { headers } = this.req;
      const origin = [...receivers.keys()].find((known) => new URL(known).host === headers.host);
      const receiver = origin === undefined ? undefined : receivers.get(origin);
      if (!receiver) onStray?.(`http://${headers.host}`);
      const left = new AbortController();
      this.req.once('close', () => left.abort());
      // nock has already parsed a JSON body.
      const text = typeof body === 'string' ? body : JSON.stringify(body);
      const reply =
        receiver && (await settle(receiver({ method, target, headers, text }), holdForMs, left.signal));
      if (!reply) throw Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' });
      return [reply.status, reply.text, reply.headers];
    });
  }
  return {
    usesRealTimers: true,
    async expose(receiver, origin = unreachableOrigin(receivers.size)) {
      receivers.set(origin, receiver);
      return origin;
    },
    async close() {
      interceptor.cleanAll();
      interceptor.enableNetConnect();
      interceptor.restore();
    },
  };
};

// Importing nock switches it on, and two active interceptors would both handle one request.
interceptor.restore();
