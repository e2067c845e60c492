// What a draft takes for granted about a service. Each guess is printed, for the user to correct.
import type { StubRequest } from '../../../stubs/stub.ts';
import { isRecord } from '../../data.ts';
import type { BlockedHost } from '../network/blocked.ts';
import type { Recorded } from './har.ts';

const KEY_NAME = /^((x-)?idempotency[-_]?(key|token)|paypal-request-id)$/i;
const READING_POST = /^POST .*(\/search|\.(list|info|history|replies|test))$/;
const SIGN_IN = /^POST .*\/(oauth2?|connect|auth)\/(.*\/)?(access_)?token$|^POST \/token$/;
const MUTATION = String.raw`(^|[\n}])\s*mutation\b`;
const MAIL_PORTS = [25, 465, 587, 1025, 2525];
const DATABASE_PORTS = [1433, 3306, 5432, 5672, 6379, 9092, 27_017];

interface Evidence {
  body?: unknown;
  recorded?: Recorded | undefined;
  /** An OpenAPI description will give its reply. */
  isDescribed?: boolean;
}

/** The entry of a route. */
export function guessRoute(key: string, { body, recorded, isDescribed = false }: Evidence): object {
  const status = recorded && recorded.status !== 200 && { status: recorded.status };
  const answer = (otherwise: object): object =>
    recorded?.reply === undefined
      ? { ...status, ...(!isDescribed && otherwise) }
      : { ...status, reply: recorded.reply };

  if (
    isRecord(body) &&
    typeof body.query === 'string' &&
    /^\s*(query|mutation|fragment|\{|#)/.test(body.query)
  ) {
    const data = answer({ reply: { data: {} } });
    return [
      { match: { 'body.query': MUTATION }, ...data },
      { effect: 'read', ...data },
    ];
  }
  if (SIGN_IN.test(key))
    return { effect: 'read', reply: { access_token: 'fake-key', token_type: 'Bearer', expires_in: 3600 } };
  const item = { reply: { ok: true, id: '$(params.id)' } };
  const read = answer(key.endsWith('/:id') ? item : { reply: { ok: true, data: [] } });
  if (/^(GET|HEAD) /.test(key)) return read;
  if (READING_POST.test(key)) return { effect: 'read', ...read };
  const write = answer(key.endsWith('/:id') ? item : { ids: 'id_', reply: { ok: true } });
  return /^(PUT|DELETE) /.test(key) ? { effect: 'idempotent', ...write } : write;
}

/** An agent that sends an idempotency key is taken to know that its service honours it. */
export function guessIdempotency({ headers }: StubRequest, body: unknown, address: string): unknown {
  const header = Object.keys(headers).find((name) => KEY_NAME.test(name));
  const field = Object.keys(isRecord(body) ? body : {}).find((name) => KEY_NAME.test(name));
  const style = /stripe/i.test(address) ? 'stripe' : 'ietf';
  if (header === 'idempotency-key') return style;
  if (header) return { style, key: `headers.${header}` };
  return field && { style, key: `body.${field}` };
}

/** The addresses of what a command could not reach on a port other than 80 and 443, which only its complaint shows. */
export function guessOrigins(blocked: readonly BlockedHost[], output: string, source: string): string[] {
  const [, refused] = /ECONNREFUSED [\d.:]*:(\d+)|port=(\d+)/.exec(output)?.filter(Boolean) ?? [];
  const hosts = blocked.flatMap(({ host, origin }) => (origin === undefined ? [host] : []));
  const mailHost = hosts.find((host) => /smtp|mail/.test(host));
  const written = mailHost && MAIL_PORTS.findLast((one) => new RegExp(`\\b${one}\\b`).test(source));
  const port = Number(refused ?? written ?? (mailHost ? 587 : 0));
  if (MAIL_PORTS.includes(port))
    return [`${port === 465 ? 'smtps' : 'smtp'}://${mailHost ?? hosts[0] ?? 'localhost'}:${port}`];
  const [address] = new RegExp(`https?://[\\w.-]+:${refused ?? String.raw`\d+`}`).exec(source) ?? [];
  if (address && (/refused/i.test(output) || /\/(localhost|127\.0\.0\.1):/.test(address))) return [address];
  return port && !DATABASE_PORTS.includes(port) ? [`http://${hosts[0] ?? 'localhost'}:${port}`] : [];
}
