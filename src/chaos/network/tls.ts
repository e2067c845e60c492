import type { Socket } from 'node:net';
import { type SecureContext, TLSSocket } from 'node:tls';
import { throwAwayAuthority } from '../../pods/sandbox/authority.ts';
import type { Endpoint } from './origins.ts';
import type { Sightings } from './sightings.ts';
import type { Clock } from './traffic.ts';

/** Time stands still for it, since the pod waits. */
export function certificateFor(host: string, clock: Clock): Promise<SecureContext> {
  return clock.during(throwAwayAuthority().then((authority) => authority.contextFor(host)));
}

/** Answers a TLS handshake as whichever host it asks for. It fails if the client leaves or refuses the certificate. */
export async function handshake(
  socket: Socket,
  { scheme, host, port }: Endpoint,
  clock: Clock,
  sightings: Sightings,
): Promise<Socket> {
  let name = host;
  const secure = new TLSSocket(socket, {
    isServer: true,
    secureContext: await certificateFor(host, clock),
    SNICallback(asked, answer) {
      const origin = URL.parse(`${scheme}://${asked}:${port}`);
      if (!origin) return answer(new RangeError('That is no host.'));
      name = origin.hostname;
      sightings.greeted(origin);
      certificateFor(name, clock).then((context) => answer(null, context), answer);
    },
  });
  await new Promise((resolve, reject) =>
    secure.on('secure', resolve).on('error', reject).on('close', reject),
  );
  sightings.trusted(name);
  return secure;
}
