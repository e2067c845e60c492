import { memoized } from '../../../stubs/memoized.ts';
import { fromRequest } from '../../../stubs/stub.ts';
import { plainRequest } from './plain-request.ts';
import { settle } from './settle.ts';
import { responseOf } from './text-response.ts';
import { type OpenTransport, type Receiver, unreachableOrigin } from './transport.ts';

const REDIRECTS = new Set([301, 302, 303, 307, 308]);

const parsed = memoized((address) => {
  const { href, protocol, origin, pathname, search } = new URL(address);
  return { href, protocol, origin, target: pathname + search };
});

let carry: typeof fetch | undefined;
let replaced = globalThis.fetch;

// Clients keep the `fetch` that they were made with, so there is one stand-in for the life of the process.
const standIn: typeof fetch = (input, init) =>
  (carry ?? (globalThis.fetch === standIn ? replaced : globalThis.fetch))(input, init);

/** Has the clients that are made from now on follow whichever transport opens later. */
export function standInForFetch(): void {
  if (globalThis.fetch !== standIn) replaced = globalThis.fetch;
  globalThis.fetch = standIn;
}

/** Replaces `fetch` with a function call. */
export const directFetch: OpenTransport = (holdForMs, onStray) => {
  const receivers = new Map<string, Receiver>();
  const original = globalThis.fetch;
  carry = async (input, init = {}) => {
    const whole = input instanceof Request ? input : undefined;
    const signal = init.signal ?? whole?.signal;
    throwIfAborted(signal);
    const url = parsed(input instanceof Request ? input.url : String(input));
    if (url.protocol === 'data:' || url.protocol === 'blob:') return replaced(input, init);
    const receiver = receivers.get(url.origin);
    if (!receiver) onStray?.(url.origin);
    const request =
      (!whole && plainRequest(url.target, init)) || (await fromRequest(new Request(input, init)));
    const reply = receiver && (await settle(receiver(request), holdForMs, signal));
    throwIfAborted(signal);
    const location = reply?.headers.location;
    if (reply && location && REDIRECTS.has(reply.status) && (init.redirect ?? 'follow') === 'follow') {
      const { method, headers, bytes, text } = request;
      const kept = reply.status >= 307 && (bytes?.length || text) ? { body: bytes ?? text } : { body: null };
      const sent = Object.entries(headers).map(([name, value = '']): [string, string] => [name, value]);
      return standIn(new URL(location, url.href), {
        ...kept,
        method: reply.status >= 307 ? method : 'GET',
        headers: sent,
        signal: signal ?? null,
      });
    }
    if (reply) return responseOf(reply, url.href);
    const cause = Object.assign(new Error('other side closed'), { code: 'UND_ERR_SOCKET' });
    throw new TypeError('fetch failed', { cause });
  };
  standInForFetch();
  return {
    async expose(receiver, origin = unreachableOrigin(receivers.size)) {
      receivers.set(origin, receiver);
      return origin;
    },
    async close() {
      carry = undefined;
      globalThis.fetch = original;
    },
  };
};

/** On Node 20 no two signals have the same shape, and reading one in the usual way misses V8's caches each time. */
function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal && Reflect.get(signal, 'aborted')) throw signal.reason;
}
