import interceptor from 'nock';
import { Holds } from './holds.ts';
import type { OpenTransport } from './transport.ts';

const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'];

export const nock: OpenTransport = (holdForMs) => {
  const holds = new Holds(holdForMs);
  let origins = 0;
  if (!interceptor.isActive()) interceptor.activate();
  interceptor.disableNetConnect();
  return {
    async expose(receiver) {
      const origin = `http://stub-${origins++}.firebreak.invalid`;
      const scope = interceptor(origin).persist();
      for (const method of METHODS) {
        scope.intercept(/./, method).reply(async function (target, body) {
          // nock has already parsed a JSON body.
          const text = typeof body === 'string' ? body : JSON.stringify(body);
          const reply = await holds.settle(receiver({ method, target, headers: this.req.headers, text }));
          if (!reply) throw Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' });
          return [reply.status, reply.text, reply.headers];
        });
      }
      return origin;
    },
    async close() {
      holds.releaseAll();
      interceptor.cleanAll();
      interceptor.enableNetConnect();
      interceptor.restore();
    },
  };
};

// Importing nock switches it on, and two active interceptors would both handle one request.
interceptor.restore();
