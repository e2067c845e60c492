import { z } from 'zod';
import { NotFoundError } from '../../errors.ts';
import { Name } from '../../names.ts';
import { LOCAL_ADMIN, Role } from '../../roles.ts';
import { emptyOutbox } from '../../store/audit-outbox.ts';
import { audit, readAudit, verifyChain } from '../../store/audit.ts';
import { write } from '../../store/database.ts';
import { createToken, Lifetime, listTokens, revokeToken } from '../../store/tokens.ts';
import { UNIT_MS } from '../../time.ts';
import { route } from '../route.ts';

const Anchor = z
  .string()
  .regex(
    /^[1-9]\d{0,14}:[0-9a-f]{64}$/,
    'must be a head that `audit verify` printed: a number, a colon and a hash',
  )
  .transform((text) => ({ seq: Number.parseInt(text), hash: text.slice(-64) }));

export const accessRoutes = [
  route('POST tokens', {
    summary: 'Make a token, which is shown once',
    right: 'tokens.manage',
    body: z.object({
      name: Name.refine((name) => name !== LOCAL_ADMIN.name, 'is reserved for the local administrator'),
      role: Role,
      lifetimeMs: Lifetime.default(90 * UNIT_MS.d),
    }),
    statuses: [201],
    handle: ({ services: { store }, caller, body: { lifetimeMs, ...holder } }) =>
      write(store, async (tx) => {
        const token = await createToken(tx, holder, lifetimeMs);
        await audit(tx, { actor: caller.name, action: 'tokens.create', object: token.id });
        return token;
      }),
  }),
  route('GET tokens', {
    summary: 'List tokens',
    right: 'tokens.manage',
    handle: async ({ services: { store } }) => ({
      tokens: (await listTokens(store)).map(({ created_at, expires_at, revoked_at, ...token }) => ({
        ...token,
        createdAt: created_at,
        expiresAt: expires_at,
        revokedAt: revoked_at,
      })),
    }),
  }),
  route('DELETE tokens/:id', {
    summary: 'Revoke a token',
    right: 'tokens.manage',
    handle: ({ services: { store }, caller, params: { id } }) =>
      write(store, async (tx) => {
        if (!(await revokeToken(tx, id)))
          throw new NotFoundError('No valid token has that id. `firebreak token list` shows the ids.');
        await audit(tx, { actor: caller.name, action: 'tokens.revoke', object: id });
        return { id };
      }),
  }),
  route('GET audit', {
    summary: 'List the newest audit entries',
    right: 'audit.read',
    query: {
      limit: z.coerce.number<number | string>().int().min(1).max(100_000).default(100),
      actor: Name.optional(),
      action: Name.optional(),
      outcome: z.enum(['allowed', 'denied', 'override']).optional(),
      since: z.coerce.number<number | string>().int().optional(),
    },
    async handle({ services, query: { limit, ...filter } }) {
      await emptyOutbox(services);
      return { entries: await readAudit(services.store, limit, filter) };
    },
  }),
  route('GET audit/verification', {
    summary: 'Look for an edited or missing audit entry',
    right: 'audit.read',
    query: { head: Anchor.optional() },
    handle: ({ services, query }) => verifyChain(services.store, query.head),
  }),
];
