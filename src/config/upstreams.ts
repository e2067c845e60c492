import { z } from 'zod';
import { declared, Name } from '../names.ts';
import { MAX_TIMER_MS } from '../time.ts';
import { Duration, EnvName, Path, Url } from './fields.ts';
import { notOneOf, type Problem, problem } from './problems.ts';
import { RouteKey } from './route-key.ts';

export const GATEWAY_PORT = 7118;

const HEADER_NAME = /^[\w-]+$/;
const scheme = z.string().regex(HEADER_NAME, 'must be one word, such as Bearer').optional();

/** A secret, and the word that goes before it. */
const HeldHeader = z.union(
  [z.strictObject({ env: EnvName, scheme }), z.strictObject({ file: Path, scheme })],
  'must be { env: NAME } or { file: PATH }, never the secret itself, and may have a `scheme` such as Bearer',
);

const HttpKeyPlace = z
  .string()
  .regex(/^(headers|query|body)\.[\w-]+$/, 'must be headers.NAME, query.NAME or body.NAME');
export const McpKeyPlace = z.string().regex(/^(args|_meta)\.[\w./-]+$/, 'must be args.NAME or _meta.NAME');

/** A service that the gateway stands in front of. */
export const UpstreamConfig = z.strictObject({
  url: Url.refine(
    (url) => !/^\w+:\/\/[^/?#]*@/.test(url),
    'must hold no user name or password. Put a key under `headers`',
  ),
  protocol: z.enum(['http', 'mcp', 'model']).default('http'),
  /** What the gateway adds to each request, in place of the agent's header of that name. */
  headers: z.record(z.string().regex(HEADER_NAME, 'must be the name of a header'), HeldHeader).default({}),
  /** The tool of the policy that each route is. The first that matches counts. */
  routes: z.record(RouteKey, z.string().min(1)).default({}),
  /** Where the service wants a write's idempotency key. */
  idempotency: z.strictObject({ key: z.string() }).optional(),
  /** How long the service may take to begin its answer. */
  timeout: Duration.pipe(z.number().min(1).max(MAX_TIMER_MS)).optional(),
  /** The variable from which the agent reads this address. A replay sets it. */
  env: EnvName.optional(),
});
export type UpstreamConfig = z.infer<typeof UpstreamConfig>;

export const Upstreams = z.record(
  Name.refine((name) => name !== 'healthz', "is the gateway's own path. Choose another name"),
  UpstreamConfig,
);

/** Finds routes that name no tool, and keys that the protocol has no place for. */
export function checkUpstreams(
  upstreams: Record<string, UpstreamConfig>,
  tools: Record<string, unknown>,
  prefix: readonly PropertyKey[],
): Problem[] {
  return Object.entries(upstreams).flatMap(([name, { protocol, routes, idempotency }]) => {
    const at = (...path: string[]): PropertyKey[] => [...prefix, name, ...path];
    const place = (protocol === 'mcp' ? McpKeyPlace : HttpKeyPlace).optional().safeParse(idempotency?.key);
    return [
      ...(place.error?.issues ?? []).map(({ message }) => problem(at('idempotency', 'key'), message)),
      ...Object.entries(routes).flatMap(([route, tool]) => {
        if (protocol === 'mcp')
          return [problem(at('routes', route), 'has no use, since an MCP call names its tool itself')];
        return declared(tools, tool)
          ? []
          : [problem(at('routes', route), notOneOf('tool', tool, Object.keys(tools)))];
      }),
    ];
  });
}
