import { isIP } from 'node:net';
import type { Context, MiddlewareHandler } from 'hono';
import type { Project } from '../../config/project.ts';
import { DeniedError } from '../../errors.ts';

/**
 * Refuses a host name that the console is not served under. Anyone can point a name of their own at
 * this server, and their page would then count as its origin. Nobody can do that with an address.
 */
export function checkHost(project: Project, c: Context): void {
  if (isOwnHost(project, new URL(c.req.url))) return;
  throw new DeniedError(
    'The console is not served under this host name. If the name is yours, set `publicUrl` in firebreak.yaml.',
  );
}

/** Only browsers send `Origin`, so guards, webhooks and the CLI pass under any host name. */
export function refuseOtherOrigins(project: Project): MiddlewareHandler {
  return (c, next) => {
    const origin = c.req.header('origin');
    if (origin === undefined || isOwnOrigin(project, origin, new URL(c.req.url))) return next();
    throw new DeniedError(
      'Requests from other origins are refused. Behind a proxy, set `publicUrl` in firebreak.yaml.',
    );
  };
}

/** A browser adds the cookie unasked, even for a page on another port, so the cookie alone shows no intent. */
export function checkCameFromConsole(project: Project, c: Context): void {
  checkHost(project, c);
  const site = c.req.header('sec-fetch-site') ?? 'none';
  const isRead = c.req.method === 'GET' || c.req.method === 'HEAD';
  if ((site === 'same-origin' || site === 'none') && (isRead || c.req.header('origin'))) return;
  throw new DeniedError("A session works only from the console's own pages. Scripts send a bearer token.");
}

function isOwnHost({ config: { publicUrl } }: Project, { hostname }: URL): boolean {
  if (hostname === 'localhost' || isIP(hostname.replace(/^\[(.*)]$/, '$1')) !== 0) return true;
  return publicUrl !== undefined && hostname === new URL(publicUrl).hostname;
}

function isOwnOrigin(project: Project, origin: string, requested: URL): boolean {
  const { publicUrl } = project.config;
  if (publicUrl !== undefined && origin === new URL(publicUrl).origin) return true;
  return origin === requested.origin && isOwnHost(project, requested);
}
