import { randomBytes } from 'node:crypto';
import { digest } from '../digest.ts';
import { UNIT_MS } from '../time.ts';
import type { Store, Writing } from './database.ts';
import type { Tables } from './tables.ts';
import type { TokenHolder } from './tokens.ts';

type Kind = Tables['sessions']['kind'];

export const LIFETIME_MS: Record<Kind, number> = { link: 30 * 60_000, cookie: 7 * UNIT_MS.d };

/** Gives the new link's or cookie's secret. Only its hash is stored. */
export async function createSession(tx: Writing, kind: Kind, tokenId: string): Promise<string> {
  const secret = randomBytes(32).toString('base64url');
  const now = Date.now();
  await tx.deleteFrom('sessions').where('expires_at', '<=', now).execute();
  await tx
    .insertInto('sessions')
    .values({ hash: digest(secret), kind, token_id: tokenId, expires_at: now + LIFETIME_MS[kind] })
    .execute();
  return secret;
}

/** Whose link or cookie this is, while both it and its token are valid. */
export function holderOfSession(store: Store, kind: Kind, secret: string): Promise<TokenHolder | undefined> {
  const now = Date.now();
  return store
    .selectFrom('sessions')
    .innerJoin('tokens', 'tokens.id', 'sessions.token_id')
    .select(['name', 'role', 'tokens.id as tokenId'])
    .where('sessions.hash', '=', digest(secret))
    .where('kind', '=', kind)
    .where('sessions.expires_at', '>', now)
    .where('revoked_at', 'is', null)
    .where((eb) => eb.or([eb('tokens.expires_at', 'is', null), eb('tokens.expires_at', '>', now)]))
    .executeTakeFirst();
}

export async function endSession(tx: Writing, secret: string): Promise<void> {
  await tx.deleteFrom('sessions').where('hash', '=', digest(secret)).execute();
}
