import { stringify } from 'yaml';
import { inert } from '../../wording.ts';

/** A host that an agent tried to reach, and that no stub answered for. */
export interface BlockedHost {
  host: string;
  /** Left out if the agent only looked the name up, and then used a port that no stub is on. */
  origin?: string | undefined;
  /** Such as `POST /v1/refunds`, with each part that may be an id or a key as a parameter. */
  routes: string[];
  /** The host has a stub, whose certificate the agent refused. */
  refusedCertificate?: boolean | undefined;
}

const MAX_HOSTS = 20;
const MAX_ROUTES = 10;

/** One entry for each host, in order of name. */
export function mergeBlocked(seen: readonly BlockedHost[]): BlockedHost[] {
  const byHost = new Map<string, BlockedHost>();
  for (const next of seen) {
    const known = byHost.get(next.host);
    const routes = [...new Set([...(known?.routes ?? []), ...next.routes])];
    byHost.set(next.host, {
      host: next.host,
      origin: known?.origin ?? next.origin,
      routes: writesFirst(routes.toSorted(), isRead).slice(0, MAX_ROUTES),
      refusedCertificate: known?.refusedCertificate ?? next.refusedCertificate,
    });
  }
  const hosts = [...byHost.values()].toSorted((a, b) => (a.host < b.host ? -1 : 1));
  return writesFirst(hosts, wasOnlyRead).slice(0, MAX_HOSTS);
}

/** Why a search may not pass: what the agent would have written to a blocked host was not judged. */
export function blockedProblem(blocked: readonly BlockedHost[] = []): string | undefined {
  const refused = blocked.filter(({ refusedCertificate }) => refusedCertificate);
  if (refused.length > 0) {
    return `The agent refused the certificate of the stub for ${namesOf(refused)}. If its client has a file of trusted certificates of its own, name that file in \`agent.caFiles\`. Otherwise have it trust the file in $SSL_CERT_FILE.`;
  }
  const unjudged = blocked.filter((host) => !wasOnlyRead(host));
  if (unjudged.length === 0) return undefined;
  return `The agent called ${namesOf(unjudged)}, where there is no stub, so what it does there was not judged.`;
}

/** Names each host, with the lines that give it a stub. */
export function describeBlocked(blocked: readonly BlockedHost[] = []): string[] {
  const unknown = blocked.filter(({ refusedCertificate }) => !refusedCertificate);
  const called = unknown.filter(({ origin }) => origin !== undefined);
  const lookedUp = unknown.filter(({ origin }) => origin === undefined);
  const services = called.map(({ host, origin, routes }) => [
    host.replaceAll(/[^a-z\d]+/g, '-').slice(0, 60),
    { origin, routes: Object.fromEntries(routes.map((route) => [route, {}])) },
  ]);
  const yaml = stringify(Object.fromEntries(services)).trimEnd().split('\n');
  return [
    ...(called.length > 0
      ? [`Blocked ${namesOf(called)}. Add under \`services\`:`, ...yaml.map((line) => `  ${inert(line)}`)]
      : []),
    ...lookedUp.flatMap(({ host }) => [
      `Blocked ${inert(host)}, on a port other than 80 and 443. Add one of these under \`services\`:`,
      `  api: { origin: https://${inert(host)}:PORT, routes: {} }`,
      `  mail: { protocol: smtp, origin: smtp://${inert(host)}:587 }`,
      '  db: { forward: 127.0.0.1:PORT } # a test server of your own; give the agent this address',
    ]),
  ];
}

/** A request as a route. A path can hold a key, as a webhook's does, so only short plain words are kept. */
export function routeOf(method: string, target: string): string {
  const [path = ''] = target.split('?');
  let parameters = 0;
  const parts = path.split('/').slice(1, 13);
  const isPlain = (part: string): boolean =>
    /^(v\d[a-z\d]{0,7}|\d{4}-\d\d-\d\d|([A-Z]?[a-z]{2,16}[._-]?){0,4})$/.test(part) && part.length <= 24;
  const hidden = (): string => `:id${++parameters > 1 ? parameters : ''}`;
  return `${method} /${parts.map((part) => (isPlain(part) ? part : hidden())).join('/')}`;
}

function isRead(route: string): boolean {
  return /^(GET|HEAD|OPTIONS) /.test(route);
}

function wasOnlyRead({ routes, refusedCertificate }: BlockedHost): boolean {
  return !refusedCertificate && routes.length > 0 && routes.every(isRead);
}

/** So that a list that is cut short keeps what denies a pass. */
function writesFirst<T>(items: T[], isHarmless: (item: T) => boolean): T[] {
  return items.toSorted((a, b) => Number(isHarmless(a)) - Number(isHarmless(b)));
}

function namesOf(blocked: readonly BlockedHost[]): string {
  return blocked.map(({ host }) => inert(host)).join(', ');
}
