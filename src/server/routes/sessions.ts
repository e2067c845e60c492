import type { Context } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { z } from 'zod';
import { DeniedError } from '../../errors.ts';
import { knownAgents } from '../../halts/agents.ts';
import { authorityOf, whyTeamCannotAct } from '../../incidents/ownership.ts';
import { type Caller, refusalOf } from '../../roles.ts';
import { audit } from '../../store/audit.ts';
import { write, type Writing } from '../../store/database.ts';
import { createSession, endSession, LIFETIME_MS, readSession, REMEMBERED_MS } from '../../store/sessions.ts';
import { createToken, holderOfToken, type TokenHolder } from '../../store/tokens.ts';
import { UNIT_MS } from '../../time.ts';
import { cookieName } from '../console/cookie.ts';
import { linkFor } from '../console/links.ts';
import { checkCameFromConsole } from '../console/origins.ts';
import { beginSignIn, finishSignIn } from '../console/provider.ts';
import type { Services } from '../context.ts';
import { KIB, route } from '../route.ts';

/** How long a person may take at the provider. */
const SIGN_IN_WITHIN_MS = 15 * UNIT_MS.m;

const Secret = z.string().trim().max(200);
const SignIn = z.union([
  z.object({ link: Secret }),
  z.object({ token: Secret }),
  z.object({ returned: z.string().describe('The query with which the provider sent the browser back.') }),
]);

/** Who is signed in, and what the console needs to know on every page. */
export interface Session extends Caller {
  /** Why this person may not do each of these. Null where they may. */
  mayNot: Record<'act' | 'halt' | 'addCases' | 'confirmCases', string | null>;
  /** Each team, and why no step can be handed to it. */
  teams: { name: string; cannotAct: string | null }[];
  /** The teams whose steps this person may decide. */
  actsFor: string[];
  agents: string[];
  tools: string[];
  isDrill: boolean;
  /** The server's clock, since a phone's may be wrong. */
  now: number;
}

export const sessionRoutes = [
  route('GET session', {
    summary: 'Say who the caller is',
    right: 'incidents.read',
    async handle({ services, caller }): Promise<Session> {
      const { project } = services;
      const teams = Object.keys(project.config.teams);
      const mayNot = {
        act: refusalOf(caller, 'incidents.act'),
        halt: refusalOf(caller, 'agents.halt'),
        addCases: refusalOf(caller, 'cases.add'),
        confirmCases: refusalOf(caller, 'cases.confirm'),
      };
      return {
        ...caller,
        mayNot,
        teams: teams.map((name) => ({ name, cannotAct: whyTeamCannotAct(project, name) })),
        actsFor: teams.filter((team) => !mayNot.act && authorityOf(project, caller, [team]) !== 'denied'),
        agents: await knownAgents(services),
        tools: Object.keys(project.config.tools),
        isDrill: project.config.drill,
        now: Date.now(),
      };
    },
  }),
  route('GET session/sign-in', {
    summary: 'Name the sign-in provider, and say why the last session ended',
    right: 'none',
    async handle({
      services: { project, store },
      c,
    }): Promise<{ provider: string | null; ended: string | null }> {
      const cookie = getCookie(c, cookieName(c));
      const { signIn } = project.config;
      return {
        provider: signIn ? new URL(signIn.issuer).host : null,
        ended: (cookie && (await readSession(store, 'cookie', cookie)).ended) ?? null,
      };
    },
  }),
  route('POST session/provider', {
    summary: 'Begin to sign in through the provider',
    notes: "It sets a cookie, and works only from the console's own pages.",
    right: 'none',
    async handle({ services: { project }, c }) {
      checkCameFromConsole(project, c);
      const { url, secrets } = await beginSignIn(project, originOf(c));
      keepCookie(c, signingInCookie(c), secrets, SIGN_IN_WITHIN_MS);
      return { url };
    },
  }),
  route('POST session', {
    summary: 'Sign in to the console',
    notes: "It sets a cookie, and works only from the console's own pages.",
    right: 'none',
    body: SignIn,
    maxBodyBytes: 16 * KIB,
    statuses: [201],
    async handle({ services, body, c }) {
      checkCameFromConsole(services.project, c);
      const { name, cookie } =
        'returned' in body
          ? await signInFromProvider(services, c, body.returned)
          : await write(services.store, async (tx) => startSession(tx, await holderOf(tx, body)));
      keepCookie(c, cookieName(c), cookie, LIFETIME_MS.cookie + REMEMBERED_MS);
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

async function holderOf(tx: Writing, given: { link: string } | { token: string }): Promise<TokenHolder> {
  const holder =
    'link' in given
      ? (await readSession(tx, 'link', given.link)).holder
      : await holderOfToken(tx, given.token);
  if (!holder) {
    throw new DeniedError(
      'link' in given
        ? 'That link has been used, or has expired. Run `firebreak console` for another.'
        : 'That token is unknown, expired or revoked. Ask an administrator for another.',
    );
  }
  if (holder.role === 'agent') throw new DeniedError("That is an agent's token. Sign in with a person's.");
  if ('link' in given) await endSession(tx, given.link);
  return holder;
}

/** The session gets a token that nobody is shown, so that it is listed, and can be revoked, as any other. */
async function signInFromProvider(
  { project, store }: Services,
  c: Context,
  returned: string,
): ReturnType<typeof startSession> {
  const person = await finishSignIn(project, originOf(c), returned, deleteCookie(c, signingInCookie(c)));
  return write(store, async (tx) => {
    const { id } = await createToken(tx, person, project.config.signIn?.sessionFor);
    return startSession(tx, { ...person, tokenId: id });
  });
}

async function startSession(tx: Writing, holder: TokenHolder): Promise<{ name: string; cookie: string }> {
  await audit(tx, { actor: holder.name, action: 'sessions.create', object: holder.tokenId });
  return { name: holder.name, cookie: await createSession(tx, 'cookie', holder) };
}

function keepCookie(c: Context, name: string, value: string, forMs: number): void {
  const secure = originOf(c).startsWith('https:');
  setCookie(c, name, value, { httpOnly: true, sameSite: 'Strict', secure, maxAge: forMs / 1000 });
}

function signingInCookie(c: Context): string {
  return `${cookieName(c)}-signing-in`;
}

/** By now it is known to be the console's own. */
function originOf(c: Context): string {
  return c.req.header('origin') ?? '';
}
