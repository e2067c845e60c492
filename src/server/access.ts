import { setImmediate as nextTurn } from 'node:timers/promises';
import type { MiddlewareHandler } from 'hono';
import { DeniedError } from '../errors.ts';
import { type Caller, type Right, rolesWith } from '../roles.ts';
import { auditAlone, type AuditEntry } from '../store/audit.ts';
import type { Store } from '../store/database.ts';
import { holderOfToken } from '../store/tokens.ts';
import type { Env } from './context.ts';

/** Names the caller, or answers 401. */
export function authenticate(store: Store): MiddlewareHandler<Env> {
  const asked = new Map<string, Promise<Caller | undefined>>();
  /** A fleet shares a token. Requests that arrive together share one read, which begins after each of them arrived. */
  function holderOf(token: string): Promise<Caller | undefined> {
    const holder =
      asked.get(token) ??
      nextTurn().then(() => {
        asked.delete(token);
        return holderOfToken(store, token);
      });
    asked.set(token, holder);
    return holder;
  }

  return async (c, next) => {
    const token = bearerIn(c.req.header('authorization'));
    const caller = c.var.caller ?? c.env?.caller ?? (token === undefined ? undefined : await holderOf(token));
    if (!caller) {
      const error =
        'The token is missing, expired or revoked. Send one from `firebreak token create` as a bearer token.';
      return c.json({ error }, 401, { 'www-authenticate': 'Bearer' });
    }
    c.set('caller', { name: caller.name, role: caller.role, groups: caller.groups });
    return next();
  };
}

export function bearerIn(authorization = ''): string | undefined {
  return /^Bearer (\S+)$/i.exec(authorization)?.[1];
}

/** A refusal is audited before it is answered. */
export async function checkRight(
  store: Store,
  caller: Caller,
  right: Right,
  about: Pick<AuditEntry, 'object' | 'purpose'> = {},
): Promise<void> {
  const roles = rolesWith(right);
  if (roles.includes(caller.role)) return;
  await auditAlone(store, { ...about, actor: caller.name, action: right, outcome: 'denied' });
  throw new DeniedError(
    `The role ${caller.role} lacks the right ${right}. Roles that have it: ${roles.join(', ')}.`,
  );
}

/** An agent's token speaks for that agent alone. */
export function checkSpeaksFor(caller: Caller, agent: string | undefined): void {
  if (caller.role === 'agent' && caller.name !== agent) {
    throw new DeniedError(`This token belongs to the agent ${caller.name}, and cannot speak for another.`);
  }
}
