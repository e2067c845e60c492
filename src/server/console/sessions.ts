import { type Context, Hono, type MiddlewareHandler } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { z } from 'zod';
import { DeniedError } from '../../errors.ts';
import { authorityOf } from '../../incidents/ownership.ts';
import { type Caller, rolesWith } from '../../roles.ts';
import { audit } from '../../store/audit.ts';
import { write, type Writing } from '../../store/database.ts';
import { createSession, endSession, holderOfSession, LIFETIME_MS } from '../../store/sessions.ts';
import { holderOfToken } from '../../store/tokens.ts';
import { bodyOf, permit } from '../access.ts';
import type { Env, Services, Stores } from '../context.ts';
import { linkFor } from './links.ts';
import { checkCameFromConsole } from './origins.ts';

const Secret = z.string().trim().max(200);
export const SignIn = z.union([z.object({ link: Secret }), z.object({ token: Secret })]);

/** Who is signed in, and what the console needs to know on every page. */
export interface Session extends Caller {
  mayAct: boolean;
  mayHalt: boolean;
  teams: string[];
  /** The teams whose steps this person may decide. */
  actsFor: string[];
  isDrill: boolean;
  /** The server's clock, since a phone's may be wrong. */
  now: number;
}

/** Browsers share cookies among the ports of a host, and a drill runs beside the real server. */
function cookieName(c: Context): string {
  return `firebreak-${new URL(c.req.url).port || 'session'}`;
}

/** Names the caller of a request that has a session's cookie and no token. */
export function recognizeCookie({ project, store }: Stores): MiddlewareHandler<Env> {
  return async (c, next) => {
    const cookie = getCookie(c, cookieName(c));
    if (cookie === undefined || c.req.header('authorization')) return next();
    checkCameFromConsole(project, c);
    const holder = await holderOfSession(store, 'cookie', cookie);
    if (holder) c.set('caller', { name: holder.name, role: holder.role });
    await next();
    c.header('cache-control', 'no-store');
  };
}

export function sessionRoutes({ project, store }: Services): Hono<Env> {
  const isPerson = permit(store, 'incidents.read');
  return new Hono<Env>()
    .get('/session', isPerson, (c) => {
      const { caller } = c.var;
      const teams = Object.keys(project.config.teams);
      const mayAct = rolesWith('incidents.act').includes(caller.role);
      return c.json({
        ...caller,
        mayAct,
        mayHalt: rolesWith('agents.halt').includes(caller.role),
        teams,
        actsFor: teams.filter((team) => mayAct && authorityOf(project, caller, [team]) !== 'denied'),
        isDrill: project.config.drill,
        now: Date.now(),
      } satisfies Session);
    })
    .post('/session', async (c) => {
      checkCameFromConsole(project, c);
      const given = await bodyOf(c, SignIn);
      const { name, cookie } = await write(store, (tx) => signIn(tx, given));
      setCookie(c, cookieName(c), cookie, {
        httpOnly: true,
        sameSite: 'Strict',
        secure: c.req.header('origin')?.startsWith('https:'),
        maxAge: LIFETIME_MS.cookie / 1000,
      });
      return c.json({ name }, 201);
    })
    .delete('/session', async (c) => {
      const cookie = deleteCookie(c, cookieName(c));
      if (cookie !== undefined) await write(store, (tx) => endSession(tx, cookie));
      return c.json({});
    })
    .post('/session/links', isPerson, async (c) => {
      const holder = await holderOfToken(store, c.req.header('authorization')?.split(' ')[1] ?? '');
      // Otherwise a stolen cookie could renew itself for ever.
      if (!holder) throw new DeniedError('A sign-in link takes a token. Run `firebreak console`.');
      const page = new URL('/', project.config.publicUrl ?? c.req.url);
      return c.json({ link: await write(store, (tx) => linkFor(tx, holder, page)) }, 201);
    });
}

async function signIn(tx: Writing, given: z.infer<typeof SignIn>): Promise<{ name: string; cookie: string }> {
  const holder =
    'link' in given ? await holderOfSession(tx, 'link', given.link) : await holderOfToken(tx, given.token);
  if (!holder) {
    throw new DeniedError(
      'link' in given
        ? 'That link has been used, or has expired. Run `firebreak console` for another.'
        : 'That token is unknown, expired or revoked. Ask an administrator to run `firebreak token create`.',
    );
  }
  if (holder.role === 'agent') throw new DeniedError("That is an agent's token. Sign in with a person's.");
  if ('link' in given) await endSession(tx, given.link);
  await audit(tx, { actor: holder.name, action: 'sessions.create', object: holder.tokenId });
  return { name: holder.name, cookie: await createSession(tx, 'cookie', holder.tokenId) };
}
