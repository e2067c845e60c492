import { randomBytes } from 'node:crypto';
import { digest } from '../policy/digest.ts';
import type { Caller } from '../policy/roles.ts';
import type { Store, Writing } from './database.ts';
import type { TokenRow } from './tables.ts';

export interface NewToken {
  id: string;
  /** Shown once. Only its hash is stored. */
  token: string;
}

export async function createToken(tx: Writing, caller: Caller, lifetimeMs?: number): Promise<NewToken> {
  const id = `tok-${randomBytes(5).toString('hex')}`;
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
export function callerOf(store: Store, token: string): Promise<Caller | undefined> {
  return store
    .selectFrom('tokens')
    .select(['name', 'role'])
    .where('hash', '=', digest(token))
    .where('revoked_at', 'is', null)
    .where((eb) => eb.or([eb('expires_at', 'is', null), eb('expires_at', '>', Date.now())]))
    .executeTakeFirst();
}

export function listTokens(store: Store): Promise<Omit<TokenRow, 'hash'>[]> {
  return store
    .selectFrom('tokens')
    .select(['id', 'name', 'role', 'created_at', 'expires_at', 'revoked_at'])
    .orderBy('created_at')
    .execute();
}

/** Returns whether any token was still valid to revoke. */
export async function revokeTokens(tx: Writing, by: 'id' | 'name', value: string): Promise<boolean> {
  const { numUpdatedRows } = await tx
    .updateTable('tokens')
    .set({ revoked_at: Date.now() })
    .where(by, '=', value)
    .where('revoked_at', 'is', null)
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0;
}
