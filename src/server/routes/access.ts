import { Hono } from 'hono';
import { z } from 'zod';
import { parseOrThrow } from '../../config/problems.ts';
import { NotFoundError } from '../../errors.ts';
import { Name } from '../../names.ts';
import { LOCAL_ADMIN, Role } from '../../roles.ts';
import { emptyOutbox } from '../../store/audit-outbox.ts';
import { audit, readAudit, verifyChain } from '../../store/audit.ts';
import { write } from '../../store/database.ts';
import { createToken, Lifetime, listTokens, revokeToken } from '../../store/tokens.ts';
import { UNIT_MS } from '../../time.ts';
import { bodyOf, permit } from '../access.ts';
import type { Env, Services } from '../context.ts';

export const TokenRequest = z.object({
  name: Name.refine((name) => name !== LOCAL_ADMIN.name, 'is reserved for the local administrator'),
  role: Role,
  lifetimeMs: Lifetime.default(90 * UNIT_MS.d),
});

export const AuditQuery = z.object({
  limit: z.coerce.number().int().min(1).max(100_000).default(100),
  actor: Name.optional(),
  action: Name.optional(),
  outcome: z.enum(['allowed', 'denied', 'override']).optional(),
  since: z.coerce.number().int().optional(),
});
export const Anchor = z
  .string()
  .regex(
    /^[1-9]\d{0,14}:[0-9a-f]{64}$/,
    'must be a head that `audit verify` printed: a number, a colon and a hash',
  )
  .transform((text) => ({ seq: Number.parseInt(text), hash: text.slice(-64) }));

export function accessRoutes(services: Services): Hono<Env> {
  const { store } = services;
  return new Hono<Env>()
    .post('/tokens', permit(store, 'tokens.manage'), async (c) => {
      const { lifetimeMs, ...holder } = await bodyOf(c, TokenRequest);
      const created = await write(store, async (tx) => {
        const token = await createToken(tx, holder, lifetimeMs);
        await audit(tx, { actor: c.var.caller.name, action: 'tokens.create', object: token.id });
        return token;
      });
      return c.json(created, 201);
    })
    .get('/tokens', permit(store, 'tokens.manage'), async (c) => {
      const tokens = (await listTokens(store)).map(({ created_at, expires_at, revoked_at, ...token }) => ({
        ...token,
        createdAt: created_at,
        expiresAt: expires_at,
        revokedAt: revoked_at,
      }));
      return c.json({ tokens });
    })
    .delete('/tokens/:id', permit(store, 'tokens.manage'), async (c) => {
      const id = c.req.param('id');
      await write(store, async (tx) => {
        if (!(await revokeToken(tx, id))) {
          throw new NotFoundError('No valid token has that id. `firebreak token list` shows the ids.');
        }
        await audit(tx, { actor: c.var.caller.name, action: 'tokens.revoke', object: id });
      });
      return c.json({ id });
    })
    .get('/audit', permit(store, 'audit.read'), async (c) => {
      const { limit, ...filter } = parseOrThrow(AuditQuery, c.req.query(), 'query');
      await emptyOutbox(services);
      return c.json({ entries: await readAudit(store, limit, filter) });
    })
    .get('/audit/verification', permit(store, 'audit.read'), async (c) =>
      c.json(await verifyChain(store, parseOrThrow(Anchor.optional(), c.req.query('head'), 'head'))),
    );
}
