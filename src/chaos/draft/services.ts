import { isIP } from 'node:net';
import { bodyOf } from '../../../stubs/body.ts';
import { messageIn } from '../../../stubs/mcp.ts';
import { operationFor } from '../../../stubs/openapi/stub.ts';
import { paramsOf } from '../../../stubs/routes.ts';
import type { Reply, StubRequest } from '../../../stubs/stub.ts';
import type { Description } from '../../config/openapi/read.ts';
import { isRecord } from '../../data.ts';
import { Engine } from '../engine.ts';
import { routeOf } from '../network/blocked.ts';
import type { PodService } from '../network/pod-network.ts';
import { ServiceEntry, toService } from '../service-file.ts';
import type { Delivery } from '../transports/transport.ts';
import { guessIdempotency, guessRoute } from './guesses.ts';
import type { Recorded } from './har.ts';
import { asksModel, type DraftStep, scriptFor } from './model-script.ts';

const MAX_ROUTES = 200;
const MCP_METHOD = /^(initialize|server\/discover|tools\/(list|call))$/;

/** An entry of `services`, as it will be printed. */
export interface DraftService {
  env?: string;
  origin?: string;
  protocol?: 'smtp' | 'mcp';
  openapi?: string;
  idempotency?: unknown;
  script?: DraftStep[];
  tools?: Record<string, object>;
  routes?: Record<string, unknown>;
}

/** What the user has told of the services. Descriptions are keyed by their files' paths. */
export interface Sources {
  descriptions: Map<string, Description>;
  recorded: Recorded[];
}

/** Stubs that grow to fit the calls that they get. Each call is answered by the entry that will be printed. */
export class DraftServices {
  readonly entries: Record<string, DraftService> = {};
  /** Since the last `open`: each call's service and route, and those of them that committed a write. */
  calls: string[] = [];
  writes: string[] = [];
  readonly #sources: Sources;
  readonly #engines = new Map<string, { entry: string; engine: Engine }>();

  constructor(sources: Sources) {
    this.#sources = sources;
  }

  /** Fresh stubs, for one run. */
  open(): PodService[] {
    this.#engines.clear();
    this.calls = [];
    this.writes = [];
    return Object.entries(this.entries).map(([name, entry]) => ({
      ...toService(ServiceEntry.parse(entry)),
      name,
      receive: (request) => this.#receive(name, entry, request),
    }));
  }

  addVariable(env: string): void {
    if (Object.values(this.entries).some((entry) => entry.env === env)) return;
    const word = env.replace(/_?(API_)?(BASE_)?(URL|URI|ENDPOINT|BASE|ORIGIN)$/, '');
    this.#add(word, { env, ...(/SMTP/.test(env) && { protocol: 'smtp' }) });
  }

  addOrigin(origin: string): [string, DraftService] {
    const { hostname, protocol } = new URL(origin);
    const labels = isIP(hostname) ? [] : hostname.split('.');
    const word = labels.slice(0, -1).find((label) => !/^(api|www|app|smtp|v\d+)$/.test(label));
    return (
      Object.entries(this.entries).find(([, entry]) => entry.origin === origin) ??
      this.#add(word ?? labels[0] ?? '', { origin, ...(protocol.startsWith('smtp') && { protocol: 'smtp' }) })
    );
  }

  /** Adds fields to the made-up replies of the last run's reads, and of its last call. */
  enrich(fields: Record<string, unknown>): void {
    for (const [name, { routes = {} }] of Object.entries(this.entries)) {
      for (const [key, route] of Object.entries(routes)) {
        const call = `${name} ${key}`;
        const wasRead = this.calls.includes(call) && !this.writes.includes(call);
        if (
          isRecord(route) &&
          isRecord(route.reply) &&
          route.reply.ok === true &&
          (wasRead || call === this.calls.at(-1))
        )
          route.reply = {
            ...fields,
            ...route.reply,
            ...(fields.data !== undefined && { data: fields.data }),
          };
      }
    }
  }

  /** Answers a call to a built-in address that has no stub yet. */
  meet(origin: string, request: StubRequest): Reply | undefined {
    const outcome = this.#receive(...this.addOrigin(origin), request);
    return outcome.kind === 'reply' ? outcome.reply : undefined;
  }

  #add(word: string, entry: DraftService): [string, DraftService] {
    const stem =
      word
        .toLowerCase()
        .replaceAll(/[^a-z\d]+/g, '-')
        .replace(/^-/, '')
        .slice(0, 40) || 'api';
    let name = stem;
    for (let copy = 2; name in this.entries; copy++) name = `${stem}-${copy}`;
    return [name, (this.entries[name] = entry)];
  }

  #receive(name: string, entry: DraftService, request: StubRequest): Delivery {
    try {
      this.#learn(entry, request);
    } catch {
      // A body that cannot be read gets its route all the same, and the search will say what is wrong with it.
      this.#addRoute(entry, routeOf(request.method, request.target), {});
    }
    const text = JSON.stringify(entry);
    const known = this.#engines.get(name);
    const engine =
      known?.entry === text ? known.engine : new Engine({ [name]: toService(ServiceEntry.parse(entry)) });
    this.#engines.set(name, { entry: text, engine });
    const before = engine.calls.length;
    const outcome = engine.receive(name, request, { name: 'pod', kill() {} });
    for (const { route, effect } of engine.calls.slice(before)) {
      this.calls.push(`${name} ${route}`);
      if (effect === 'write') this.writes.push(`${name} ${route}`);
    }
    return outcome;
  }

  #learn(entry: DraftService, request: StubRequest): void {
    const { method, target } = request;
    const [path = ''] = target.split('?');
    if (entry.protocol === 'smtp') return;
    const message = messageIn(request);
    if (entry.protocol === 'mcp' || (!entry.routes && MCP_METHOD.test(message?.method ?? ''))) {
      const tool = message?.method === 'tools/call' ? message.params.name : undefined;
      Object.assign(entry, {
        protocol: 'mcp',
        tools: { ...(tool && { [tool]: { ids: 'id_' } }), ...entry.tools },
      });
      return;
    }
    const body = bodyOf(request);
    if (asksModel(path, body)) {
      const script = scriptFor(body);
      if (script.length > (entry.script?.length ?? 0)) entry.script = script;
      return;
    }
    const idempotency =
      method === 'GET' ? undefined : guessIdempotency(request, body, entry.origin ?? entry.env ?? '');
    if (idempotency) entry.idempotency ??= idempotency;

    const described = this.#described(entry, method, path);
    const recorded = this.#recorded(entry, method, path);
    const key = described ?? recorded?.key ?? routeOf(method, path);
    this.#addRoute(entry, key, guessRoute(key, { body, recorded, isDescribed: described !== undefined }));
    // What only a retry calls, such as a read-back, is in no clean run.
    for (const other of this.#sources.recorded) {
      if (
        other.origin === recorded?.origin &&
        other !== recorded &&
        !entry.openapi &&
        !other.key.includes('graphql')
      )
        this.#addRoute(entry, other.key, guessRoute(other.key, { recorded: other }));
    }
  }

  /** The route's key in the description that has this call, which then becomes the service's. */
  #described(entry: DraftService, method: string, path: string): string | undefined {
    const all = [...this.#sources.descriptions];
    const own = all.filter(
      ([file, { origins }]) => file === entry.openapi || origins.includes(entry.origin ?? ''),
    );
    for (const [file, description] of own.length > 0 ? own : all) {
      const found = operationFor(description, method, path);
      if (!found) continue;
      entry.openapi ??= file;
      if (entry.openapi === file) return found.key;
    }
    return undefined;
  }

  #recorded({ origin }: DraftService, method: string, path: string): Recorded | undefined {
    const fitting = this.#sources.recorded
      .filter(({ key }) => paramsOf(key, method, path))
      .toSorted((one, other) => parametersIn(one.key) - parametersIn(other.key));
    return fitting.find((one) => one.origin === origin) ?? fitting[0];
  }

  /** The first route that matches answers, so `/orders/search` goes before `/orders/:id`. */
  #addRoute(entry: DraftService, key: string, route: unknown): void {
    const routes = Object.entries(entry.routes ?? {});
    if (entry.routes?.[key] || routes.length >= MAX_ROUTES || key.startsWith('OPTIONS ')) return;
    routes.push([key, route]);
    entry.routes = Object.fromEntries(
      routes.toSorted(([one], [other]) => parametersIn(one) - parametersIn(other)),
    );
  }
}

function parametersIn(key: string): number {
  return key.split(/\/[:*]/).length;
}
