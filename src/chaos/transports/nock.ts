import { isUtf8 } from 'node:buffer';
import interceptor from 'nock';
import { requestOf, type StubRequest } from '../../../stubs/request.ts';
import { settle } from './settle.ts';
import { closing, type OpenTransport, type Receiver, unreachableOrigin } from './transport.ts';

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
      const reply =
        receiver &&
        (await settle(receiver(sentRequest(method, target, headers, body)), holdForMs, left.signal));
      if (!reply) throw Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' });
      return [reply.status, reply.text, closing(reply).headers];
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

/** nock has already unpacked and parsed a JSON body, and gives one that is not text in hexadecimal. */
function sentRequest(
  method: string,
  target: string,
  headers: StubRequest['headers'],
  body: unknown,
): StubRequest {
  if (typeof body !== 'string') return { method, target, headers, text: JSON.stringify(body) };
  const bytes = Buffer.from(body, 'hex');
  const isHex =
    bytes.length * 2 === body.length && !isUtf8(bytes) && Number(headers['content-length']) !== body.length;
  return requestOf(method, target, headers, isHex ? bytes : Buffer.from(body));
}

// Importing nock switches it on, and two active interceptors would both handle one request.
interceptor.restore();
