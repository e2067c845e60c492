import type { MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';

const KIB = 1024;
const MIB = 1024 * KIB;

/** The most bytes that each route takes. The first that matches counts. */
const LIMITS: [path: RegExp, bytes: number][] = [
  // It takes no token.
  [/^\/api\/v1\/session$/, KIB],
  [/^\/api\/v1\/leases$/, 8 * KIB],
  [/^\/api\/v1\/agents\//, 64 * KIB],
  // A signature is of the body, so that is read, though not parsed, before its sender is known.
  [/^\/hooks\/(grafana|pagerduty)$/, 2 * MIB],
  [/^\/(hooks\/alertmanager|api\/v1\/events|v1\/traces)$/, 16 * MIB],
  [/^/, 2 * MIB],
];

const limiters = LIMITS.map(([path, maxSize]) => {
  const size = maxSize < MIB ? `${maxSize / KIB} KiB` : `${maxSize / MIB} MiB`;
  const error = `The body is larger than the limit of ${size}.`;
  return { path, limit: bodyLimit({ maxSize, onError: (c) => c.json({ error }, 413) }) };
});

/** Refuses a body that is too large for its route, before any of it is parsed. */
export const limitBody: MiddlewareHandler = (c, next) =>
  limiters.find(({ path }) => path.test(c.req.path))?.limit(c, next) ?? next();
