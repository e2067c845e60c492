import type { Context, MiddlewareHandler } from 'hono';
import { getCookie } from 'hono/cookie';
import { readSession } from '../../store/sessions.ts';
import type { Env, Stores } from '../context.ts';
import { checkCameFromConsole } from './origins.ts';

/** Browsers share cookies among the ports of a host, and a drill runs beside the real server. */
export function cookieName(c: Context): string {
  return `firebreak-${new URL(c.req.url).port || 'session'}`;
}

/** Whether a browser made this request for one of the console's pages. */
export function isFromPage(c: Context): boolean {
  return getCookie(c, cookieName(c)) !== undefined && !c.req.header('authorization');
}

/** Names the caller of a request that has a session's cookie and no token. */
export function recognizeCookie({ project, store }: Stores): MiddlewareHandler<Env> {
  return async (c, next) => {
    const cookie = c.req.header('authorization') ? undefined : getCookie(c, cookieName(c));
    if (cookie === undefined) return next();
    checkCameFromConsole(project, c);
    const { holder } = await readSession(store, 'cookie', cookie);
    if (holder) c.set('caller', { name: holder.name, role: holder.role, groups: holder.groups });
    await next();
    c.header('cache-control', 'no-store');
  };
}
