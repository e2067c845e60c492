import type { Context, MiddlewareHandler } from 'hono';
import type { z } from 'zod';
import { parseOrThrow } from '../config/problems.ts';
import { DeniedError, InputError } from '../errors.ts';
import { NotJson, parseJson } from '../json.ts';
import { type Caller, Purpose, type Right, rolesWith } from '../roles.ts';
import { auditAlone, type AuditEntry } from '../store/audit.ts';
import type { Store } from '../store/database.ts';
import { holderOfToken } from '../store/tokens.ts';
import type { Env } from './context.ts';

/**
 * Lets a request through if its caller has `right`. A refusal is audited before it is answered.
 * @param objectOf Names what a refused request was after.
 */
export function permit(
  store: Store,
  right: Right,
  objectOf?: (c: Context) => Promise<string | undefined>,
): MiddlewareHandler<Env> {
  return async (c, next) => {
    const [, token] = /^Bearer (\S+)$/i.exec(c.req.header('authorization') ?? '') ?? [];
    const caller =
      c.var.caller ?? c.env?.caller ?? (token === undefined ? undefined : await holderOfToken(store, token));
    if (!caller) {
      const error =
        'The token is missing, expired or revoked. Send one from `firebreak token create` as a bearer token.';
      return c.json({ error }, 401, { 'www-authenticate': 'Bearer' });
    }
    if (!rolesWith(right).includes(caller.role)) {
      const purpose = Purpose.safeParse(c.req.query('purpose')).data;
      await checkRight(store, caller, right, { object: await objectOf?.(c), purpose });
    }
    c.set('caller', { name: caller.name, role: caller.role });
    return next();
  };
}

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

export async function bodyOf<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  const body = parseJson(await c.req.text());
  if (body instanceof NotJson) throw new InputError(`The body is ${body.cause}.`);
  return parseOrThrow(schema, body, 'body');
}
