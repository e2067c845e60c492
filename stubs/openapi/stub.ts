import { leavesToTwin } from '../../src/config/route-key.ts';
import type { Description, Operation } from '../../src/config/openapi/read.ts';
import { isRecord, jsonOrText } from '../../src/data.ts';
import { paramsOf } from '../routes.ts';
import { type Call, json, type Reply, type Route } from '../stub.ts';
import { Replies } from './replies.ts';

/** The routes of a description, for one run. */
export interface Described {
  routes: Record<string, Route[]>;
  /** Has a route that states no reply answer as the description does. What it does state, such as an id, is kept. */
  completing: (route: Route, status: number | undefined) => Route;
}

export function described(description: Description): Described {
  const replies = new Replies(description);
  const routes = keyed(description).map(([key, operation]) => [
    key,
    [{ respond: (call: Call) => replies.to(operation, call) }],
  ]);
  return {
    routes: Object.fromEntries(routes),
    completing: (route, status) => ({
      ...route,
      respond(call, context) {
        const own = route.respond(call, context);
        const found = own.status < 400 && operationFor(description, context.request.method, call.path);
        return found
          ? merged(replies.to(found.operation, { ...call, params: found.params }), own, status)
          : own;
      },
    }),
  };
}

export function operationFor(
  description: Description,
  method: string,
  path: string,
): { key: string; operation: Operation; params: Call['params'] } | undefined {
  const operations = keyed(description);
  for (const [key, operation] of operations) {
    const params = paramsOf(key, method, path);
    if (params && !leavesToTwin(key, path, () => operations.map(([other]) => other)))
      return { key, operation, params };
  }
  return undefined;
}

/** An agent that takes its address from a variable may expect the server's base path to be in it, and leave that out. */
function keyed({ operations }: Description): [string, Operation][] {
  return [
    ...operations.map((one): [string, Operation] => [`${one.method} ${one.base}${one.path}`, one]),
    ...operations
      .filter(({ base }) => base)
      .map((one): [string, Operation] => [`${one.method} ${one.path}`, one]),
  ];
}

function merged(reply: Reply, own: Reply, status = reply.status): Reply {
  const [body, stated] = [reply, own].map(({ text }) => jsonOrText(text));
  return isRecord(body) && isRecord(stated) ? json({ ...body, ...stated }, status) : { ...reply, status };
}
