import { hash } from 'node:crypto';
import type { Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import type { SecureContext } from 'node:tls';
import type { SMTPServerSession } from 'smtp-server';
import { NotJson, parseJson } from '../src/json.ts';
import { MAX_BODY_BYTES } from './request.ts';
import { type AnyStub, json, type Reply, type StubRequest } from './stub.ts';

/** The one route of a mail server. */
export const SEND = 'SEND';

const NEVER_MS = 2 ** 31 - 1;

type Receive = (request: StubRequest) => Promise<Reply | undefined>;

/** A mail server. Each mail is one call to the route `SEND`, made when its last line has arrived. */
export function smtp(routes: AnyStub['routes'] = {}): AnyStub {
  return {
    scheme: 'smtp',
    routes: { [SEND]: { respond: () => json({}) }, ...routes },
    serve(socket, receive, tls) {
      socket.on('error', () => socket.destroy());
      converse(socket, receive, tls).catch(() => socket.destroy());
    },
  };
}

async function converse(socket: Socket, receive: Receive, tls: SecureContext | undefined): Promise<void> {
  const { SMTPServer } = await import('smtp-server');
  if (socket.destroyed) return;
  let authorization: string | undefined;
  const server = new SMTPServer({
    name: 'firebreak',
    logger: false,
    size: MAX_BODY_BYTES,
    socketTimeout: NEVER_MS,
    disableReverseLookup: true,
    disabledCommands: tls ? [] : ['STARTTLS'],
    SNICallback: (_host, use) => use(null, tls),
    authOptional: true,
    allowInsecureAuth: true,
    authMethods: ['PLAIN', 'LOGIN', 'XOAUTH2'],
    onAuth({ username = '', password, accessToken }, _session, done) {
      authorization = `Basic ${Buffer.from(`${username}:${password ?? accessToken}`).toString('base64')}`;
      done(null, { user: username || 'anyone' });
    },
    onData(stream, session, done) {
      async function deliver(): Promise<void> {
        const bytes = await buffer(stream);
        if (stream.sizeExceeded) return done(refusal(552, 'The mail is too large'));
        const reply = await receive(await requestOf(bytes, session, authorization));
        // Half of a status line tells a client no more than a closed connection does.
        if (!reply || parseJson(reply.text) instanceof NotJson) return void socket.destroy();
        done(reply.status < 400 ? null : refusalFor(reply.status));
      }
      deliver().catch(() => socket.destroy());
    },
  });
  if (tls) server.secureContext.set('*', tls);
  server.on('error', () => socket.destroy());
  // At STARTTLS the library drops every listener, those by which the transport sees the agent leave included.
  socket.removeAllListeners = () => socket;
  server.connect(socket);
}

/** The body leaves out `Message-ID` and `Date`, which are new each time that a mail is sent again. */
async function requestOf(
  raw: Buffer,
  { envelope }: SMTPServerSession,
  authorization: string | undefined,
): Promise<StubRequest> {
  const { default: PostalMime } = await import('postal-mime');
  const mail = await PostalMime.parse(raw);
  const files = mail.attachments.map(({ filename, content }) => ({
    filename: filename ?? '',
    bytes: typeof content === 'string' ? Buffer.from(content) : new Uint8Array(content),
  }));
  const body = {
    from: envelope.mailFrom ? envelope.mailFrom.address : '',
    to: envelope.rcptTo
      .map(({ address }) => address)
      .toSorted()
      .join(', '),
    subject: mail.subject ?? '',
    text: mail.text?.trimEnd() ?? '',
    html: mail.html?.trimEnd() ?? '',
    attachments: files.map(({ filename, bytes }) => ({
      filename,
      size: bytes.length,
      sha256: hash('sha256', bytes),
    })),
  };
  const headers = Object.fromEntries(mail.headers.map(({ key, value }) => [key, value]));
  return {
    method: SEND,
    target: '',
    headers: { ...headers, authorization, 'content-type': 'application/json', 'content-encoding': undefined },
    text: JSON.stringify(body),
    // The leak check reads these, so the attachments are there in the clear too.
    bytes: Buffer.concat([raw, ...files.map(({ bytes }) => bytes)]),
  };
}

/** A 4xx asks the client to try again, and a 5xx tells it not to: the other way round from HTTP. */
function refusalFor(status: number): Error {
  if (status === 401) return refusal(530, 'Authentication required');
  if (status === 429) return refusal(450, 'Too many mails, try again later');
  if (status === 409 || status >= 500) return refusal(451, 'Local error, try again later');
  return refusal(554, 'The mail was refused');
}

function refusal(responseCode: number, message: string): Error {
  return Object.assign(new Error(message), { responseCode });
}
