import { type BlockedHost, mergeBlocked, routeOf } from './blocked.ts';

const MAX_SIGHTINGS = 1000;

/** How far one pod got with each host: a lookup, a handshake or a call. From that follows which were blocked. */
export class Sightings {
  readonly #stubbed: ReadonlySet<string>;
  readonly #tried = new Map<string, string | undefined>();
  readonly #greeted = new Set<string>();
  readonly #trusted = new Set<string>();
  readonly #called = new Set<string>();
  #refusedCalls: BlockedHost[] = [];

  constructor(stubbedHosts: readonly string[]) {
    this.#stubbed = new Set(stubbedHosts);
  }

  lookedUp(host: string): void {
    if (!this.#tried.has(host) && this.#tried.size < MAX_SIGHTINGS) this.#tried.set(host, undefined);
  }

  /** It began a TLS handshake. */
  greeted(origin: URL): void {
    this.#greeted.add(origin.hostname);
    this.#tried.set(origin.hostname, origin.origin);
  }

  trusted(host: string): void {
    this.#trusted.add(host);
  }

  answered(host: string): void {
    this.#called.add(host);
  }

  refused({ hostname: host, origin }: URL, method: string, target: string): void {
    this.#called.add(host);
    this.#refusedCalls = mergeBlocked([
      ...this.#refusedCalls,
      { host, origin, routes: [routeOf(method, target)] },
    ]);
  }

  /** @param wasKilled A lookup or a handshake that a kill cut short says nothing. */
  blocked(wasKilled: boolean): BlockedHost[] {
    const unfinished = [...this.#tried].filter(([host]) => !wasKilled && !this.#called.has(host));
    const stopped = unfinished.flatMap(([host, origin]): BlockedHost[] => {
      if (!this.#stubbed.has(host)) return [{ host, origin, routes: [] }];
      const refusedCertificate = this.#greeted.has(host) && !this.#trusted.has(host);
      return refusedCertificate ? [{ host, origin, routes: [], refusedCertificate }] : [];
    });
    return mergeBlocked([...this.#refusedCalls, ...stopped]);
  }
}
