import type { Context, MiddlewareHandler, Next } from 'hono';
import type { z } from 'zod';
import type { Caller, Right } from '../roles.ts';
import type { Env, Services, Stores } from './context.ts';

export const KIB = 1024;
export const MIB = 1024 * KIB;
export const DEFAULT_MAX_BODY_BYTES = 2 * MIB;

/** A method and a path, such as `GET agents/:name`. A path with no leading slash is under /api/v1. */
type RouteName = `${'GET' | 'POST' | 'DELETE'} ${string}`;

type Schemas = Record<string, z.ZodType>;

/** What a route says of itself. Its checks, its OpenAPI description and the client's types all come from this. */
interface Declaration<Uses, Needs, Params, Query, Body> {
  summary: string;
  /** What a caller must know beyond the schemas, in Markdown. */
  notes?: string;
  /** With `none`, it takes no token. */
  right: Needs;
  /** Names what a caller without the right was after, for the audit log. */
  objectOf?: (services: Uses, c: Context) => Promise<string | undefined>;
  /** A header whose signature of the body may stand in for a token. `check` names the caller, or refuses. */
  signature?: {
    header: string;
    check: (services: Uses, c: Context<Env>, next: Next) => Promise<Response | void>;
  };
  /** A path parameter is any text, unless it is named here. An error calls it by its schema's description. */
  params?: Params;
  query?: Query;
  body?: Body;
  /** The handler reads the body itself, so `body` only tells callers what to send. */
  readsOwnBody?: true;
  maxBodyBytes?: number;
  /** Those of a success. The first is sent, unless the handler sets another. The default is 200. */
  statuses?: readonly (200 | 201)[];
  /** Of the body and the answer. The default is JSON. */
  mediaTypes?: readonly string[];
  /** Runs around all else, and so sees refusals too. */
  around?: MiddlewareHandler;
}

/** A request that has passed its route's checks. */
export interface Checked<Uses, Who, Params, Query, Body> {
  services: Uses;
  caller: Who;
  params: Params;
  query: Query;
  body: Body;
  c: Context<Env>;
}

/** Any route that works with `Uses`. */
export interface Route<Uses = Services> extends Declaration<
  Uses,
  Right | 'none',
  Schemas,
  Schemas,
  z.ZodType
> {
  name: RouteName;
  handle(request: Checked<Uses, unknown, unknown, unknown, unknown>): unknown;
}

/** An answer that is sent in a way of its own, such as in pieces. `Answer` is what the caller reads from it. */
export class Encoded<Answer> {
  declare readonly answer: Answer;
  readonly send: (c: Context) => Response;

  constructor(send: (c: Context) => Response) {
    this.send = send;
  }
}

type ParamNames<Name> = Name extends `${string}:${infer Rest}`
  ? Rest extends `${infer First}/${infer Later}`
    ? First | ParamNames<Later>
    : Rest
  : never;

type ParamSchemas<Name, Params extends Schemas> = {
  [Key in ParamNames<Name>]: Key extends keyof Params ? Params[Key] : z.ZodString;
};

type Decoded<Result> = Result extends Encoded<infer Answer> ? Answer : Result;

/** A route as its callers see it. `types` is only for the type checker. */
export interface TypedRoute<Uses, Name extends RouteName, Params, Query, Body, Answer> extends Route<Uses> {
  name: Name;
  types?: { params: Params; query: Query; body: Body; answer: Answer };
}

type Declare<Uses> = <
  Name extends RouteName,
  Needs extends Right | 'none',
  Result,
  Params extends Schemas = {},
  Query extends Schemas = {},
  Body extends z.ZodType = z.ZodUndefined,
>(
  name: Name,
  declaration: Declaration<Uses, Needs, Params, Query, Body> & {
    /** What it returns is the answer, and its type is the answer's schema. */
    handle(
      request: Checked<
        Uses,
        Needs extends Right ? Caller : undefined,
        z.output<z.ZodObject<ParamSchemas<Name, Params>>>,
        z.output<z.ZodObject<Query>>,
        z.output<Body>
      >,
    ): Result;
  },
) => TypedRoute<
  Uses,
  Name,
  z.input<z.ZodObject<ParamSchemas<Name, Params>>>,
  z.input<z.ZodObject<Query>>,
  z.input<Body>,
  Decoded<Awaited<Result>>
>;

export const route: Declare<Services> = (name, declaration) => ({ name, ...declaration });

/** A route that the lane's thread can answer, since it needs only the stores. */
export const laneRoute: Declare<Stores> = (name, declaration) => ({ name, ...declaration });

/** The method, and the whole path as Hono's pattern. */
export function addressOf({ name }: Pick<Route, 'name'>): { method: string; path: string } {
  const [method = '', path = ''] = name.split(' ');
  return { method, path: path.startsWith('/') ? path : `/api/v1/${path}` };
}
