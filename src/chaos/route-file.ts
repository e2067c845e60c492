// The routes of a service in a YAML file.
import { z } from 'zod';
import { Field, fieldOf } from '../../stubs/fields.ts';
import { commitsTo } from '../../stubs/ledger.ts';
import { type NamedRoute, routesOf, writesOf } from '../../stubs/routes.ts';
import { type Call, json, type Route, type RouteContext } from '../../stubs/stub.ts';
import { Text } from '../config/fields.ts';
import { notOneOf, type Problem, problem } from '../config/problems.ts';
import { RouteKey } from '../config/route-key.ts';
import { isRecord, scalarText, valueAt } from '../data.ts';
import { Name } from '../names.ts';
import { Effect } from '../policy/policy.ts';
import { namesIn, substitute } from '../template.ts';

export const RouteEntry = z.strictObject({
  effect: z.enum([...Effect.options, 'idempotent']).optional(),
  identity: z.array(Field).min(1).optional(),
  varies: z.array(Field).optional(),
  match: z.record(Field, Text.refine(isRegExp, 'must be a regular expression')).optional(),
  name: Name.optional(),
  softError: z.json().optional(),
  status: z.int().min(200).max(599).optional(),
  /** Text in it may name fields of the call, as in `$(params.id)`. */
  reply: z.json().optional(),
  /** A prefix, such as `re_`. Each commit gets an `id` of its own, in its reply and in lists. */
  ids: z.string().optional(),
  /** Replies with the bodies that this write route has committed so far. */
  list: z.string().optional(),
  /** The key of `reply` under which the list goes. */
  envelope: z.string().min(1).optional(),
  /** Query or path parameters that narrow the list to the bodies with the same value. */
  filter: z.array(z.string().min(1)).optional(),
});
export type RouteEntry = z.infer<typeof RouteEntry>;

export const Routes = z.record(
  RouteKey,
  z.union([RouteEntry, z.array(RouteEntry).min(1)], 'must be a map of keys and values, or a list of those'),
);
export type Routes = z.infer<typeof Routes>;

/** @param path Where the routes are in their file. */
export function checkRoutes(path: readonly PropertyKey[], routes: Routes): Problem[] {
  const writes = writesOf({ routes });
  return routesOf({ routes }).flatMap(({ key, route, effect }) => {
    const cases = routes[key];
    const place = [...path, key, ...(Array.isArray(cases) ? [cases.indexOf(route)] : [])];
    const at = (fields: (keyof RouteEntry)[], complaint: string): Problem[] =>
      fields.flatMap((field) => (route[field] === undefined ? [] : [problem([...place, field], complaint)]));
    const { list } = route;
    const onlyWrites = 'applies only to a write. Remove it, or say `effect: write`';
    const hidesOthers = Array.isArray(cases) && !route.match && route !== cases.at(-1);
    return [
      ...(effect === 'write' ? [] : at(['identity', 'varies', 'ids'], onlyWrites)),
      ...(list === undefined ? at(['envelope', 'filter'], 'needs `list`') : []),
      ...(list === undefined || writes.includes(list)
        ? []
        : at(['list'], notOneOf('write route', list, writes))),
      ...(hidesOthers ? [problem(place, 'takes every call. Give it a `match`, or put it last')] : []),
    ];
  });
}

export function toRoutes(entries: Routes): Record<string, Route[]> {
  const all = routesOf({ routes: entries });
  const routes: Record<string, Route[]> = {};
  for (const named of all) {
    const { effect, identity, varies, match, name, softError, status } = named.route;
    (routes[named.key] ??= []).push({
      effect,
      identity,
      varies,
      match,
      name,
      softError: softError === undefined ? undefined : (call) => json(filled(softError, call)),
      respond: (call, context) => json(bodyOf(named, all, call, context), status),
    });
  }
  return routes;
}

function bodyOf(
  { name, route }: NamedRoute<RouteEntry>,
  all: NamedRoute<RouteEntry>[],
  call: Call,
  { service, ledger }: RouteContext,
): unknown {
  const { reply: template = {}, ids, list, envelope, filter = [] } = route;
  const reply = filled(template, call);
  if (list === undefined) return withId(reply, ids, commitsTo(ledger, service, name).length);
  const listed = all.find((other) => other.name === list)?.route;
  const items = commitsTo(ledger, service, list)
    .map(({ body }, index) => withId(body, listed?.ids, index))
    .filter((item) =>
      filter.every((field) => {
        // A call with no path, such as a tool's, has only its arguments.
        const wanted = valueAt(call.params, field) ?? valueAt(call.path ? call.query : call.body, field);
        return wanted === undefined || scalarText(wanted) === scalarText(valueAt(item, field));
      }),
    );
  return envelope === undefined ? items : { ...(isRecord(reply) && reply), [envelope]: items };
}

function isRegExp(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

function withId(body: unknown, prefix: string | undefined, index: number): unknown {
  return prefix !== undefined && isRecord(body) ? { ...body, id: `${prefix}${index + 1}` } : body;
}

const FIELD = /^(body|args|params|query)\../;

/** A reply with the call's fields in place. A field that stands alone keeps its type. */
function filled(template: unknown, call: Call): unknown {
  if (Array.isArray(template)) return template.map((item) => filled(item, call));
  if (isRecord(template)) {
    return Object.fromEntries(Object.entries(template).map(([key, value]) => [key, filled(value, call)]));
  }
  if (typeof template !== 'string') return template;
  const [first = ''] = namesIn(template);
  if (FIELD.test(first) && template === `$(${first})`) return fieldOf(call, first) ?? null;
  return substitute(template, (name) =>
    FIELD.test(name) ? (scalarText(fieldOf(call, name)) ?? '') : undefined,
  );
}
