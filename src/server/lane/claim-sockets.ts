import { createServer, IncomingMessage, type RequestListener, type Server } from 'node:http';
import { type WebSocket, WebSocketServer } from 'ws';
import { DeniedError } from '../../errors.ts';
import { SOCKET_IDLE_MS, SOCKET_ROUTE } from '../../policy/claim.ts';
import type { Caller } from '../../roles.ts';
import { holderOfToken } from '../../store/tokens.ts';
import { bearerIn, checkRight } from '../access.ts';
import type { Stores } from '../context.ts';
import { parseBody } from '../mount.ts';
import { answerClaim, claimRoute, CLAIM_BODY } from '../routes/claim.ts';

/** For how long a look at a socket's token stands. */
const TOKEN_TRUSTED_MS = 1000;
/** Of one socket. More would only be piling up. */
const MAX_UNANSWERED = 10_000;
const PATH = `/api/v1/${SOCKET_ROUTE}`;

/**
 * Once a server listens for upgrades, Node gives it every request that offers one, and some clients offer HTTP/2 with
 * each. It asks the request, so this one says yes for the socket's path alone.
 */
class ChoosyRequest extends IncomingMessage {
  declare isOffered: boolean | null;

  get upgrade(): boolean {
    return this.isOffered === true && this.url === PATH;
  }

  set upgrade(isOffered: boolean | null) {
    this.isOffered = isOffered;
  }
}

/**
 * A server that also takes the bodies of `POST claims` over WebSockets, and answers each socket's in order. It tells
 * no error there: it ends the socket, and the guard then posts what is unanswered.
 * @param onAnswered Is called for each message that is answered.
 */
export function serverWithClaimSockets(
  stores: Stores,
  listener: RequestListener,
  onAnswered: () => void,
): { server: Server; closeSockets: () => void } {
  const sockets = new WebSocketServer({
    noServer: true,
    maxPayload: claimRoute.maxBodyBytes,
    verifyClient: ({ req }, done) =>
      void callerOf(stores, req).then(
        () => done(true),
        (error: unknown) => done(false, error instanceof DeniedError ? 403 : 503),
      ),
  });
  const server = createServer({ IncomingMessage: ChoosyRequest }, listener);
  server.on('upgrade', (request, line, head) =>
    sockets.handleUpgrade(request, line, head, (socket) => {
      request.socket.setTimeout(SOCKET_IDLE_MS, () => socket.terminate());
      serve(stores, socket, request, onAnswered);
    }),
  );
  return {
    server,
    closeSockets() {
      sockets.close();
      for (const socket of sockets.clients) socket.terminate();
    },
  };
}

function serve(stores: Stores, socket: WebSocket, request: IncomingMessage, onAnswered: () => void): void {
  let look: { caller: Promise<Caller>; at: number } | undefined;
  let lastSent: Promise<unknown> = Promise.resolve();
  let unanswered = 0;

  async function answerTo(text: string): Promise<string> {
    const now = performance.now();
    if (!look || now - look.at > TOKEN_TRUSTED_MS) look = { caller: callerOf(stores, request), at: now };
    return JSON.stringify(await answerClaim(stores, await look.caller, parseBody(CLAIM_BODY, text)));
  }

  socket.on('error', () => socket.terminate());
  socket.on('message', (body: Buffer) => {
    if (socket.readyState !== socket.OPEN || ++unanswered > MAX_UNANSWERED) return socket.terminate();
    lastSent = Promise.all([answerTo(body.toString()), lastSent]).then(
      ([answer]) => {
        socket.send(answer, () => unanswered--);
        return onAnswered();
      },
      () => socket.terminate(),
    );
  });
}

async function callerOf({ store }: Stores, { headers }: IncomingMessage): Promise<Caller> {
  const token = bearerIn(headers.authorization);
  const caller = token && (await holderOfToken(store, token));
  if (!caller) throw new DeniedError('The token is missing, expired or revoked.');
  await checkRight(store, caller, 'leases.hold');
  return caller;
}
