import type { Hono, MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { z } from 'zod';
import { parseOrThrow } from '../config/problems.ts';
import { InputError } from '../errors.ts';
import { NotJson, parseJson } from '../json.ts';
import { Purpose, rolesWith } from '../roles.ts';
import { authenticate, checkRight } from './access.ts';
import type { Env, Stores } from './context.ts';
import { resolveId, tableOfId } from './ids.ts';
import { addressOf, DEFAULT_MAX_BODY_BYTES, Encoded, KIB, MIB, type Route } from './route.ts';

/** Serves each route as it is declared. In order: who is asking, the body's size, the right, the schemas, the handler. */
export function mount<Uses extends Stores>(
  app: Hono<Env>,
  services: Uses,
  routes: readonly Route<Uses>[],
): Hono<Env> {
  for (const route of routes) {
    const { method, path } = addressOf(route);
    const { right, signature, body, statuses: [status = 200] = [] } = route;
    const idTable = tableOfId(route.name);
    const limit = body && limitBody(route.maxBodyBytes);
    const identify = right === 'none' ? undefined : authenticate(services.store);
    // A signature is of the body, so that is read, though not parsed, before its sender is known.
    const checks: (MiddlewareHandler<Env> | undefined)[] = signature
      ? [limit, (c, next) => signature.check(services, c, next), identify]
      : [identify, limit];
    for (const check of [route.around, ...checks]) if (check) app.on(method, path, check);

    app.on(method, path, async (c) => {
      const { caller } = c.var;
      if (right !== 'none' && !rolesWith(right).includes(caller.role)) {
        const purpose = Purpose.safeParse(c.req.query('purpose')).data;
        const object = await route.objectOf?.(services, c);
        await checkRight(services.store, caller, right, { object, purpose });
      }
      const given: Record<string, string> = c.req.param();
      if (idTable && given.id) given.id = await resolveId(services.store, idTable, given.id);
      const params = {
        ...given,
        ...parseEach(route.params, given, (name, schema) => schema.description ?? name),
      };
      const query = parseEach(route.query, c.req.query(), (name) => name);
      const parsed = body && !route.readsOwnBody ? parseBody(body, await c.req.text()) : undefined;
      c.status(status);
      const answer = await route.handle({ services, caller, params, query, body: parsed, c });
      return answer instanceof Encoded ? answer.send(c) : c.json(answer);
    });
  }
  return app;
}

export function parseBody<Body>(schema: z.ZodType<Body>, text: string): Body {
  const body = parseJson(text);
  if (body instanceof NotJson) throw new InputError(`The body is ${body.cause}.`);
  return parseOrThrow(schema, body, 'body');
}

function parseEach(
  schemas: Record<string, z.ZodType> | undefined,
  given: Record<string, string>,
  label: (name: string, schema: z.ZodType) => string,
): Record<string, unknown> {
  const values: Record<string, unknown> = {};
  for (const [name, schema] of Object.entries(schemas ?? {}))
    values[name] = parseOrThrow(schema, given[name], label(name, schema));
  return values;
}

function limitBody(maxSize = DEFAULT_MAX_BODY_BYTES): MiddlewareHandler {
  const size = maxSize < MIB ? `${maxSize / KIB} KiB` : `${maxSize / MIB} MiB`;
  const error = `The body is larger than the limit of ${size}.`;
  const limit = bodyLimit({ maxSize, onError: (c) => c.json({ error }, 413) });
  // Hono makes a stream of every body that it checks, which costs more than all the rest of a lease.
  return (c, next) =>
    Number(c.req.header('content-length')) <= maxSize && !c.req.header('transfer-encoding')
      ? next()
      : limit(c, next);
}
