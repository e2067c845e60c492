import { deleteCookie, setCookie } from 'hono/cookie';
import { z } from 'zod';
import { DeniedError } from '../../errors.ts';
import { authorityOf } from '../../incidents/ownership.ts';
import { type Caller, rolesWith } from '../../roles.ts';
import { audit } from '../../store/audit.ts';
import { write, type Writing } from '../../store/database.ts';
import { createSession, endSession, holderOfSession, LIFETIME_MS } from '../../store/sessions.ts';
import { holderOfToken } from '../../store/tokens.ts';
import { cookieName } from '../console/cookie.ts';
import { linkFor } from '../console/links.ts';
import { checkCameFromConsole } from '../console/origins.ts';
import { KIB, route } from '../route.ts';

const Secret = z.string().trim().max(200);
const SignIn = z.union([z.object({ link: Secret }), z.object({ token: Secret })]);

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

export const sessionRoutes = [
  route('GET session', {
    summary: 'Say who the caller is',
    right: 'incidents.read',
    handle({ services: { project }, caller }): Session {
      const teams = Object.keys(project.config.teams);
      const mayAct = rolesWith('incidents.act').includes(caller.role);
      return {
        ...caller,
        mayAct,
        mayHalt: rolesWith('agents.halt').includes(caller.role),
        teams,
        actsFor: teams.filter((team) => mayAct && authorityOf(project, caller, [team]) !== 'denied'),
        isDrill: project.config.drill,
        now: Date.now(),
      };
    },
  }),
  route('POST session', {
    summary: 'Sign in to the console',
    notes: "It sets a cookie, and works only from the console's own pages.",
    right: 'none',
    body: SignIn,
    maxBodyBytes: KIB,
    statuses: [201],
    async handle({ services: { project, store }, body, c }) {
      checkCameFromConsole(project, c);
      const { name, cookie } = await write(store, (tx) => signIn(tx, body));
      setCookie(c, cookieName(c), cookie, {
        httpOnly: true,
        sameSite: 'Strict',
        secure: c.req.header('origin')?.startsWith('https:'),
        maxAge: LIFETIME_MS.cookie / 1000,
      });
      return { name };
    },
  }),
  route('DELETE session', {
    summary: 'Sign out of the console',
    right: 'none',
    async handle({ services: { store }, c }) {
      const cookie = deleteCookie(c, cookieName(c));
      if (cookie !== undefined) await write(store, (tx) => endSession(tx, cookie));
      return {};
    },
  }),
  route('POST session/links', {
    summary: 'Make a one-time link that signs the caller in',
    right: 'incidents.read',
    statuses: [201],
    async handle({ services: { project, store }, c }) {
      const holder = await holderOfToken(store, c.req.header('authorization')?.split(' ')[1] ?? '');
      // Otherwise a stolen cookie could renew itself for ever.
      if (!holder) throw new DeniedError('A sign-in link takes a token. Run `firebreak console`.');
      const page = new URL('/', project.config.publicUrl ?? c.req.url);
      return { link: await write(store, (tx) => linkFor(tx, holder, page)) };
    },
  }),
];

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
