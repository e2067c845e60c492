import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { digest } from '../digest.ts';
import { type Caller, LOCAL_ADMIN } from '../roles.ts';
import { UNIT_MS } from '../time.ts';
import { runPlain } from './connection.ts';
import type { Store, Writing } from './database.ts';
import type { TokenRow } from './tables.ts';

const TEN_YEARS_MS = 3653 * UNIT_MS.d;

/** How long a token may last, in milliseconds. */
export const Lifetime = z
  .int()
  .min(1, 'must be more than zero')
  .max(TEN_YEARS_MS, 'must be ten years or less');

export interface TokenHolder extends Caller {
  tokenId: string;
}

export interface NewToken {
  id: string;
  /** Shown once. Only its hash is stored. */
  token: string;
}

export function createToken(tx: Writing, caller: Caller, lifetimeMs?: number): Promise<NewToken> {
  return insertToken(tx, `tok-${randomBytes(5).toString('hex')}`, caller, lifetimeMs);
}

/** The local administrator's token for one state folder. It ends that folder's last one, and no other server's. */
export async function renewLocalToken(tx: Writing, folder: string): Promise<NewToken> {
  const prefix = `tok-${digest(folder).slice(0, 10)}-`;
  await tx.deleteFrom('tokens').where('id', 'like', `${prefix}%`).execute();
  return insertToken(tx, prefix + randomBytes(3).toString('hex'), LOCAL_ADMIN);
}

async function insertToken(tx: Writing, id: string, caller: Caller, lifetimeMs?: number): Promise<NewToken> {
  const token = `fbt_${randomBytes(32).toString('base64url')}`;
  const now = Date.now();
  const expires_at = lifetimeMs === undefined ? null : now + lifetimeMs;
  await tx
    .insertInto('tokens')
    .values({ id, hash: digest(token), name: caller.name, role: caller.role, created_at: now, expires_at })
    .execute();
  return { id, token };
}

/** Whose token this is, unless it is unknown, expired or revoked. */
export async function holderOfToken(store: Store, token: string): Promise<TokenHolder | undefined> {
  const [holder] = await runPlain<TokenHolder>(
    store,
    `select name, role, id as "tokenId" from tokens
    where hash = ? and revoked_at is null and (expires_at is null or expires_at > ?)`,
    [digest(token), Date.now()],
  );
  return holder;
}

export function listTokens(store: Store): Promise<Omit<TokenRow, 'hash'>[]> {
  return store
    .selectFrom('tokens')
    .select(['id', 'name', 'role', 'created_at', 'expires_at', 'revoked_at'])
    .orderBy('created_at')
    .execute();
}

/** Returns whether the token was still valid to revoke. */
export async function revokeToken(tx: Writing, id: string): Promise<boolean> {
  const { numUpdatedRows } = await tx
    .updateTable('tokens')
    .set({ revoked_at: Date.now() })
    .where('id', '=', id)
    .where('revoked_at', 'is', null)
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0;
}
