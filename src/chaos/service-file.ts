import { pathToRegexp } from 'path-to-regexp';
import { z } from 'zod';
import { commitsTo } from '../../stubs/ledger.ts';
import { model, scripted } from '../../stubs/model.ts';
import { json, type Route } from '../../stubs/stub.ts';
import { EnvName } from '../config/fields.ts';
import { Effect } from '../policy/policy.ts';
import type { ScenarioService } from './scenario.ts';

const RouteKey = z.string().refine((key) => {
  const [, path] = /^(?:GET|HEAD|POST|PUT|PATCH|DELETE) (\/[^\s?]*)$/.exec(key) ?? [];
  try {
    return path !== undefined && Boolean(pathToRegexp(path));
  } catch {
    return false;
  }
}, 'must be a method and a path, such as "POST /refunds" or "GET /orders/:id"');

const IdentityField = z
  .string()
  .regex(
    /^(path|body|(body|params|query|headers)\..+)$/,
    'must be path or body, or start with body., params., query. or headers.',
  );

const RouteEntry = z.strictObject({
  effect: Effect.optional(),
  identity: z.array(IdentityField).min(1).optional(),
  status: z.int().min(200).max(599).default(200),
  reply: z.json().default({}),
  /** Replies with the bodies that this write route has committed so far. */
  list: z.string().optional(),
});

const Decision = z.union(
  [
    z.strictObject({ call: z.string(), args: z.record(z.string(), z.json()).default({}) }),
    z.strictObject({ say: z.string() }),
  ],
  'must be { call: TOOL, args: {…} } or { say: TEXT }',
);

/** One entry of a scenario's `services`. */
export const ServiceEntry = z.strictObject({
  env: EnvName,
  idempotency: z.enum(['none', 'ietf', 'stripe']).default('none'),
  routes: z.record(RouteKey, RouteEntry).default({}),
  /** Makes the service a model that decides these things in order. */
  script: z.array(Decision).optional(),
});
export type ServiceEntry = z.infer<typeof ServiceEntry>;

export function toService({ env, idempotency, routes, script }: ServiceEntry): ScenarioService {
  const declared = Object.fromEntries(Object.entries(routes).map(([key, entry]) => [key, toRoute(entry)]));
  return { env, idempotency, routes: { ...(script && model(scripted(script)).routes), ...declared } };
}

function toRoute({ effect, identity, status, reply, list }: z.infer<typeof RouteEntry>): Route {
  return {
    effect,
    identity,
    respond: (_call, { service, ledger }) =>
      json(list === undefined ? reply : commitsTo(ledger, service, list).map(({ body }) => body), status),
  };
}
