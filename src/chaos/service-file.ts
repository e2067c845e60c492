import { pathToRegexp } from 'path-to-regexp';
import { z } from 'zod';
import { commitsTo } from '../../stubs/ledger.ts';
import { model, scripted } from '../../stubs/model.ts';
import { type Call, json, type Route, type RouteContext } from '../../stubs/stub.ts';
import { EnvName } from '../config/fields.ts';
import { notOneOf, type Problem, problem } from '../config/problems.ts';
import { isRecord, scalarText, valueAt } from '../data.ts';
import { namesIn, substitute } from '../template.ts';
import { Effect } from '../policy/policy.ts';
import { type ScenarioService, writesOf } from './scenario.ts';

const RouteKey = z.string().refine((key) => {
  const [, path] = /^(?:GET|HEAD|POST|PUT|PATCH|DELETE) (\/[^\s?]*)$/.exec(key) ?? [];
  try {
    // OpenAPI's `/{id}` would parse, as the optional text `id`.
    return path !== undefined && !/\/\{\w+\}/.test(path) && Boolean(pathToRegexp(path));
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
  /** Text in it may name fields of the call, as in `$(params.id)`. */
  reply: z.json().default({}),
  /** A prefix, such as `re_`. Each commit gets an `id` of its own, in its reply and in lists. */
  ids: z.string().optional(),
  /** Replies with the bodies that this write route has committed so far. */
  list: z.string().optional(),
  /** The key of `reply` under which the list goes. */
  envelope: z.string().min(1).optional(),
  /** Query or path parameters that narrow the list to the bodies with the same value. */
  filter: z.array(z.string().min(1)).optional(),
});
type RouteEntry = z.infer<typeof RouteEntry>;

const ToolCall = { call: z.string(), args: z.record(z.string(), z.json()).default({}) };

const ScriptedCall = z
  .strictObject({
    ...ToolCall,
    reword: z.string().optional(),
    key: z.string().optional(),
    check: z.strictObject(ToolCall).optional(),
  })
  .refine(
    ({ args, reword, key }) => [reword, key].every((name) => name === undefined || name in args),
    'must name one of its `args` in `reword` and `key`',
  );

export const ScriptStep = z.union(
  [
    ScriptedCall,
    z.strictObject({ together: z.array(ScriptedCall).min(1) }),
    z.strictObject({ say: z.string() }),
  ],
  'must be { call: TOOL, args: {…} }, { together: [calls] } or { say: TEXT }',
);

/** One entry of a scenario's `services`. */
export const ServiceEntry = z.strictObject({
  env: EnvName,
  idempotency: z.enum(['none', 'ietf', 'stripe']).default('none'),
  routes: z.record(RouteKey, RouteEntry).default({}),
  /** Makes the service a model that takes these steps in order. */
  script: z.array(ScriptStep).optional(),
});
export type ServiceEntry = z.infer<typeof ServiceEntry>;

export function checkService(name: string, service: ServiceEntry): Problem[] {
  const writes = writesOf(service);
  return Object.entries(service.routes).flatMap(([key, route]) => {
    const at = (field: keyof RouteEntry, complaint: string): Problem[] =>
      route[field] === undefined ? [] : [problem(['services', name, 'routes', key, field], complaint)];
    const { list } = route;
    const onlyWrites = 'applies only to a write. Remove it, or say `effect: write`';
    return [
      ...(writes.includes(key) ? [] : [...at('identity', onlyWrites), ...at('ids', onlyWrites)]),
      ...(list === undefined ? [...at('envelope', 'needs `list`'), ...at('filter', 'needs `list`')] : []),
      ...(list === undefined || writes.includes(list)
        ? []
        : at('list', notOneOf('write route', list, writes))),
    ];
  });
}

export function toService({ env, idempotency, routes, script }: ServiceEntry): ScenarioService {
  const declared = Object.entries(routes).map(([key, { effect, identity, status }]): [string, Route] => [
    key,
    { effect, identity, respond: (call, context) => json(bodyOf(routes, key, call, context), status) },
  ]);
  return {
    env,
    idempotency,
    routes: { ...(script && model(scripted(script)).routes), ...Object.fromEntries(declared) },
  };
}

function bodyOf(
  routes: ServiceEntry['routes'],
  key: string,
  call: Call,
  { service, ledger }: RouteContext,
): unknown {
  const { reply: template, ids, list, envelope, filter = [] } = routes[key] ?? {};
  const reply = filled(template, call);
  if (list === undefined) return withId(reply, ids, commitsTo(ledger, service, key).length);
  const items = commitsTo(ledger, service, list)
    .map(({ body }, index) => withId(body, routes[list]?.ids, index))
    .filter((item) =>
      filter.every((field) => {
        const wanted = valueAt(call.params, field) ?? valueAt(call.query, field);
        return wanted === undefined || scalarText(wanted) === scalarText(valueAt(item, field));
      }),
    );
  return envelope === undefined ? items : { ...(isRecord(reply) && reply), [envelope]: items };
}

function withId(body: unknown, prefix: string | undefined, index: number): unknown {
  return prefix !== undefined && isRecord(body) ? { ...body, id: `${prefix}${index + 1}` } : body;
}

const FIELD = /^(body|params|query)\../;

/** A reply with the call's fields in place. A field that stands alone keeps its type. */
function filled(template: unknown, call: Call): unknown {
  if (Array.isArray(template)) return template.map((item) => filled(item, call));
  if (isRecord(template)) {
    return Object.fromEntries(Object.entries(template).map(([key, value]) => [key, filled(value, call)]));
  }
  if (typeof template !== 'string') return template;
  const [first = ''] = namesIn(template);
  if (FIELD.test(first) && template === `$(${first})`) return valueAt(call, first) ?? null;
  return substitute(template, (name) =>
    FIELD.test(name) ? (scalarText(valueAt(call, name)) ?? '') : undefined,
  );
}
