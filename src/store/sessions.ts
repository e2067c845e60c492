import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { digest } from '../digest.ts';
import { LOCAL_ADMIN } from '../roles.ts';
import { UNIT_MS } from '../time.ts';
import type { Store, Writing } from './database.ts';
import type { Tables } from './tables.ts';
import type { TokenHolder } from './tokens.ts';

type Kind = Tables['sessions']['kind'];

export const LIFETIME_MS: Record<Kind, number> = { link: 30 * 60_000, cookie: 7 * UNIT_MS.d };

/** A cookie is remembered for this long after it has expired, so that its holder can be told so. */
export const REMEMBERED_MS = 7 * UNIT_MS.d;

/** Gives the new link's or cookie's secret. Only its hash is stored. */
export async function createSession(
  tx: Writing,
  kind: Kind,
  { tokenId, groups }: Pick<TokenHolder, 'tokenId' | 'groups'>,
): Promise<string> {
  const secret = randomBytes(32).toString('base64url');
  const now = Date.now();
  await tx
    .deleteFrom('sessions')
    .where('expires_at', '<=', now - REMEMBERED_MS)
    .execute();
  await tx
    .insertInto('sessions')
    .values({
      hash: digest(secret),
      kind,
      token_id: tokenId,
      expires_at: now + LIFETIME_MS[kind],
      groups: groups && JSON.stringify(groups),
    })
    .execute();
  return secret;
}

/** Whose link or cookie this is, while both it and its token are valid. Otherwise, why it has ended. */
export async function readSession(
  store: Store,
  kind: Kind,
  secret: string,
): Promise<{ holder: TokenHolder; ended?: undefined } | { holder?: undefined; ended: string }> {
  const row = await store
    .selectFrom('sessions')
    .leftJoin('tokens', 'tokens.id', 'sessions.token_id')
    .select(['name', 'role', 'token_id', 'groups', 'revoked_at'])
    .select(['sessions.expires_at as sessionEnd', 'tokens.expires_at as tokenEnd'])
    .where('sessions.hash', '=', digest(secret))
    .where('kind', '=', kind)
    .executeTakeFirst();
  if (!row) return { ended: 'This server does not know your session. It may have been signed out.' };
  const { name, role, token_id: tokenId, revoked_at, sessionEnd, tokenEnd } = row;
  const groups = row.groups === null ? undefined : z.array(z.string()).parse(JSON.parse(row.groups));
  if (name === null || role === null || (name === LOCAL_ADMIN.name && revoked_at !== null))
    return { ended: "The server has restarted, which ends the local administrator's session." };
  if (revoked_at !== null) return { ended: 'Your session has ended, since its token was revoked.' };
  const hasTokenExpired = tokenEnd !== null && tokenEnd <= Date.now();
  if (sessionEnd <= Date.now() || (hasTokenExpired && groups)) return { ended: 'Your session has expired.' };
  if (hasTokenExpired) return { ended: 'Your session has ended, since its token has expired.' };
  return { holder: { name, role, tokenId, groups } };
}

export async function endSession(tx: Writing, secret: string): Promise<void> {
  await tx.deleteFrom('sessions').where('hash', '=', digest(secret)).execute();
}
