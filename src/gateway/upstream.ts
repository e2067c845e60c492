import { buildConnector, Pool } from 'undici';
import { readSecret } from '../config/secrets.ts';
import type { UpstreamConfig } from '../config/upstreams.ts';
import { InputError } from '../errors.ts';

/** A model or an MCP tool may think for minutes before it says anything. */
const TIMEOUT_MS = { http: 60_000, mcp: 600_000, model: 600_000 } as const;
const MAX_CONNECT_MS = 10_000;
const SECRET_HEADER = /auth|key|token|secret|cookie|pass|credential|session|signature|jwt/;
const HEADER_VALUE = /^[\t\x20-\x7e]+$/;
/** A shorter one could be any word of an answer. */
const MIN_KEY_LENGTH = 8;

/** The headers that the gateway holds for an upstream. */
export interface Held {
  headers: Record<string, string>;
  /** The keys among their values, in each spelling that an answer might quote. */
  keys: string[];
}

/** One declared service. Its connections are its own, so that it can hold up no other. */
export class Upstream {
  readonly name: string;
  readonly config: UpstreamConfig;
  readonly url: URL;
  readonly timeoutMs: number;
  readonly pool: Pool;
  readonly #base: string;
  readonly #root: string;

  /** @param root Where the files of its keys are found. */
  constructor(name: string, config: UpstreamConfig, root: string) {
    this.name = name;
    this.config = config;
    this.url = new URL(config.url);
    this.timeoutMs = config.timeout ?? TIMEOUT_MS[config.protocol];
    this.#base = this.url.pathname.replace(/\/$/, '');
    this.#root = root;
    this.pool = new Pool(this.url.origin, {
      connect: connector(Math.min(this.timeoutMs, MAX_CONNECT_MS)),
      headersTimeout: this.timeoutMs,
      // A stream may rightly be silent for hours. It lasts as long as its reader stays.
      bodyTimeout: 0,
    });
  }

  /** The path and query to ask it for. */
  target(path: string, query: string): string {
    const search = [this.url.search.slice(1), query].filter(Boolean).join('&');
    return (path ? this.#base + path : this.url.pathname) + (search && `?${search}`);
  }

  /** Read for each request, so that a rotated key is used at once. */
  held(): Held {
    const held: Held = { headers: {}, keys: [] };
    for (const [name, { scheme, ...secret }] of Object.entries(this.config.headers)) {
      const value = readSecret(secret, this.#root);
      if (!HEADER_VALUE.test(value))
        throw new InputError(
          `The secret for the ${name} header of ${this.name} must be one line of ASCII text.`,
        );
      held.headers[name.toLowerCase()] = scheme ? `${scheme} ${value}` : value;
      const key = value.slice(value.lastIndexOf(' ') + 1);
      if (key.length >= MIN_KEY_LENGTH && (scheme || SECRET_HEADER.test(name.toLowerCase())))
        held.keys.push(...new Set([key, encodeURIComponent(key), key.replaceAll('/', '\\/')]));
    }
    return held;
  }

  /** An address of this upstream as one of the gateway's, so that a client which follows it stays guarded. */
  throughGateway(location: string, from: string, gateway: string): string {
    const url = URL.parse(location, this.url.origin + from);
    if (!url) return location;
    const isInside = url.origin === this.url.origin && `${url.pathname}/`.startsWith(`${this.#base}/`);
    return isInside
      ? `${gateway}/${this.name}${url.pathname.slice(this.#base.length)}${url.search}${url.hash}`
      : url.href;
  }
}

/** undici takes a reset for the end of an answer that has no length. Under the name of a hang-up, it takes it for one. */
function connector(timeout: number): buildConnector.connector {
  const connect = buildConnector({ timeout });
  return (target, done) =>
    connect(target, (...result) => {
      result[1]?.prependListener('error', (error: NodeJS.ErrnoException) => {
        if (error.code === 'ECONNRESET') error.code = 'UND_ERR_SOCKET';
      });
      done(...result);
    });
}
