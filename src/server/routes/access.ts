import { Hono } from 'hono';
import { z } from 'zod';
import { parseOrThrow } from '../../config/problems.ts';
import { NotFoundError } from '../../errors.ts';
import { Name } from '../../policy/names.ts';
import { LOCAL_ADMIN, Role } from '../../policy/roles.ts';
import { audit, readAudit } from '../../store/audit.ts';
import { write } from '../../store/database.ts';
import { createToken, listTokens, revokeTokens } from '../../store/tokens.ts';
import { bodyOf, permit } from '../access.ts';
import type { Env, Services } from '../context.ts';

const TokenRequest = z.object({
  name: Name.refine((name) => name !== LOCAL_ADMIN.name, 'is reserved for the local administrator'),
  role: Role,
  lifetimeMs: z.int().min(1).optional(),
});

export function accessRoutes({ store }: Services): Hono<Env> {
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
        if (!(await revokeTokens(tx, 'id', id))) {
          throw new NotFoundError('No valid token has that id. `firebreak token list` shows the ids.');
        }
        await audit(tx, { actor: c.var.caller.name, action: 'tokens.revoke', object: id });
      });
      return c.json({ id });
    })
    .get('/audit', permit(store, 'audit.read'), async (c) => {
      const limit = parseOrThrow(z.coerce.number().int().min(1).default(100), c.req.query('limit'), 'limit');
      return c.json({ entries: await readAudit(store, limit) });
    });
}
