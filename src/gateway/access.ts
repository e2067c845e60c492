import { timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { sha256 } from '../digest.ts';
import { GatewayError } from './errors.ts';

export const TOKEN_VARIABLE = 'FIREBREAK_GATEWAY_TOKEN';

/** An SDK that cannot be given a header can be given the token as its API key. */
const TOKEN_HEADERS = ['firebreak-gateway-token', 'authorization', 'x-api-key', 'api-key'];
const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\](:\d+)?|(localhost|127(\.\d{1,3}){3}):\d+)$/i;

/** Whether a host, with or without a port, is this machine. */
export function isLoopback(host: string): boolean {
  return LOOPBACK.test(host);
}

/** Lets a request in, or throws. The headers that hold the token are taken out, so that no upstream learns it. */
export function admit(headers: IncomingHttpHeaders, token: string | undefined): void {
  if (token === undefined) return refuseWebPages(headers);
  const expected = Buffer.from(sha256(token));
  const carriers = TOKEN_HEADERS.filter((name) => {
    const given = String(headers[name] ?? '').replace(/^bearer /i, '');
    return timingSafeEqual(Buffer.from(sha256(given)), expected);
  });
  if (carriers.length === 0)
    throw new GatewayError(
      401,
      'token',
      `The gateway needs its token. Send the value of ${TOKEN_VARIABLE} in the header Firebreak-Gateway-Token, or as the API key.`,
    );
  for (const name of carriers) headers[name] = undefined;
}

/** Any page in a browser on this machine can reach the loopback, and would be lent the upstreams' keys. */
function refuseWebPages({ host = 'localhost', origin, 'sec-fetch-site': site }: IncomingHttpHeaders): void {
  const isLocal =
    origin === undefined ? site !== 'cross-site' : isLoopback(origin.replace(/^https?:\/\//, ''));
  if (isLoopback(host) && isLocal) return;
  throw new GatewayError(
    403,
    'origin',
    `With no ${TOKEN_VARIABLE}, the gateway answers only as localhost or 127.0.0.1, and to no other site's page.`,
  );
}
