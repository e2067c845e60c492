import { leavesToTwin } from '../src/config/route-key.ts';
import { scalarText } from '../src/data.ts';
import { digest } from '../src/digest.ts';
import type { Effect } from '../src/policy/policy.ts';
import { bodyOf, sharedBodyOf } from './body.ts';
import { fieldOf, withoutFields } from './fields.ts';
import { type Handled, IdempotencyKeys } from './idempotency.ts';
import type { Ledger } from './ledger.ts';
import { pathAndQueryOf } from './request.ts';
import { casesOf, type NamedRoute, paramsOf, takes } from './routes.ts';
import { type AnyRoute, type AnyStub, type Call, json, type Reply, type StubRequest } from './stub.ts';
import type { Witness } from './witness.ts';

type Finish = () => Handled | Promise<Handled>;

/** The choice of a route that has a `softError`. */
export const SOFT_ERROR = 'soft-error';

const KEY_HEADER = 'headers.idempotency-key';

/** What a write is judged by. Only its identity may be shown. */
export interface WriteFacts {
  identity: string;
  /** A field of the identity that the request does not have. */
  lacks: string | undefined;
  call: Call;
  /** What it says: its parameters, query, body and identifying headers, less its key and what `varies`. */
  content: unknown;
  isIdempotent: boolean;
  /** Where its service looks for an idempotency key, and whether it then honours that. */
  keyField: string;
  honoursKey: boolean;
}

/** A request that a route has claimed, and that has had no effect yet. */
export interface Matched {
  route: string;
  effect: Effect;
  write: WriteFacts | undefined;
  idempotencyKey: string | undefined;
  choices: string[];
  softError: () => Reply;
  /** Takes the idempotency key, which then gives 409. The result does the rest of what the service would do. */
  begin(choice?: string): Finish;
}

/** A running stub: it routes requests, honours idempotency keys and writes the ledger. */
export class Service {
  readonly #name: string;
  readonly #stub: AnyStub;
  readonly #ledger: Ledger;
  readonly #keys: IdempotencyKeys | undefined;
  readonly #keyField: string;
  /** The first reply to each idempotent write. */
  readonly #upserts = new Map<string, Reply>();
  #serial = 0;

  constructor(name: string, stub: AnyStub, ledger: Ledger, now = (): number => Date.now()) {
    const { idempotency = 'none' } = stub;
    const rules = typeof idempotency === 'string' ? { style: idempotency } : idempotency;
    this.#name = name;
    this.#stub = stub;
    this.#ledger = ledger;
    this.#keys = rules.style === 'none' ? undefined : new IdempotencyKeys(rules, now);
    this.#keyField = rules.key ?? KEY_HEADER;
  }

  match(sent: StubRequest, witness?: Witness): Matched | undefined {
    const translated = this.#stub.translate?.(sent);
    const request = translated?.request ?? sent;
    const found = this.#find(request);
    if (!found) return undefined;
    const { call } = found;
    const { name, effect, route } = found.named;
    const { softError } = route;
    const back = (reply: Reply): Reply => translated?.back(reply) ?? reply;
    const write = effect === 'write' ? this.#factsOf(route, call) : undefined;
    const key = scalarText(fieldOf(call, this.#keyField)) || undefined;
    const serial = ++this.#serial;
    const choices = route.choices?.(call, witness) ?? [];
    return {
      route: name,
      effect,
      write,
      idempotencyKey: key,
      choices: softError === undefined ? choices : [...choices, SOFT_ERROR],
      softError: () => back(typeof softError === 'function' ? softError(call) : json(softError)),
      begin: (choice) => {
        const context = { service: this.#name, ledger: this.#ledger, request, serial, choice, witness };
        const respond = (): Reply | Promise<Reply> => route.respond(call, context);
        const finish: Finish = write
          ? this.#beginWrite(name, request, write, key, respond)
          : () => then(respond(), (reply) => ({ reply, handling: 'read' }));
        if (!translated) return finish;
        return () => then(finish(), ({ reply, handling }) => ({ reply: back(reply), handling }));
      },
    };
  }

  #find(request: StubRequest): { named: NamedRoute<AnyRoute>; call: Call } | undefined {
    const { method, headers } = request;
    const { path, query } = pathAndQueryOf(request);
    const { routes, sharesBodies } = this.#stub;
    for (const key in routes) {
      const params = paramsOf(key, method, path);
      if (!params || leavesToTwin(key, path, () => Object.keys(routes))) continue;
      const body = sharesBodies ? sharedBodyOf(request) : bodyOf(request);
      const call = { path, params, query, headers, body };
      const named = casesOf(key, routes[key] ?? []).find(({ route }) => takes(route, call));
      if (named) return { named, call };
    }
    return undefined;
  }

  #beginWrite(
    route: string,
    request: StubRequest,
    { identity, call, content, isIdempotent }: WriteFacts,
    sentKey: string | undefined,
    respond: () => Reply | Promise<Reply>,
  ): Finish {
    const key = this.#keys && sentKey;
    const answer = key && this.#keys?.claim(key, { route, request });
    if (answer) return () => answer;
    return () =>
      then(respond(), (reply) => {
        const upsert = isIdempotent && reply.status < 400 ? digest([route, content]) : '';
        const first = this.#upserts.get(upsert);
        if (key) this.#keys?.finish(key, first ?? reply);
        if (reply.status >= 400) return { reply, handling: 'rejected' };
        if (first) return { reply: first, handling: 'deduplicated' };
        if (upsert) this.#upserts.set(upsert, reply);
        this.#ledger.push({ service: this.#name, route, identity, body: call.body });
        return { reply, handling: 'committed' };
      });
  }

  #factsOf({ identity: fields, varies = [], effect }: AnyRoute, call: Call): WriteFacts {
    const { params, query, body } = call;
    const keyField = this.#keyField;
    const named = fields?.filter((field) => field.startsWith('headers.')) ?? [];
    const headers = Object.fromEntries(
      named.map((field) => [field.slice(8).toLowerCase(), fieldOf(call, field)]),
    );
    const exempt = keyField === KEY_HEADER ? varies : [...varies, keyField];
    const content = withoutFields({ params, query, body, headers }, exempt);
    const lacks = fields?.find((field) => (fieldOf(call, field) ?? null) === null);
    // An identity is shown in findings, so whatever the user did not name appears only as a digest.
    const identity =
      fields && !lacks
        ? fields.map((field) => `${field.split('.').at(-1)} ${shown(fieldOf(call, field))}`).join(', ')
        : `${lacks ? `no ${lacks},` : call.path} ${digest(content).slice(0, 12)}`.trim();
    const isIdempotent = effect === 'idempotent';
    return { identity, lacks, call, content, isIdempotent, keyField, honoursKey: this.#keys !== undefined };
  }
}

function shown(value: unknown): string {
  return scalarText(value) ?? digest(value).slice(0, 12);
}

/** Goes on at once where it can, which keeps a stub's whole answer in one turn of the event loop. */
function then<T>(value: T | Promise<T>, use: (value: T) => Handled): ReturnType<Finish> {
  return value instanceof Promise ? value.then(use) : use(value);
}
