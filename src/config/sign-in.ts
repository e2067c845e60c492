import { z } from 'zod';
import { Role } from '../roles.ts';
import { UNIT_MS } from '../time.ts';
import { Duration, Url } from './fields.ts';
import { Secret } from './secrets.ts';

const LOOPBACK = new Set(['localhost', '127.0.0.1', '[::1]']);

/** A provider's name for a group. Some have spaces or slashes. */
export const Groups = z.array(z.string().min(1)).default([]);

/** Signing in to the console through OpenID Connect. */
export const SignIn = z.strictObject({
  issuer: Url.refine(
    (url) => url.startsWith('https:') || !URL.canParse(url) || LOOPBACK.has(new URL(url).hostname),
    'must be an https address, unless it is on this machine',
  ),
  clientId: z.string().min(1),
  clientSecret: Secret.optional(),
  /** Asked for beside `openid`. */
  scopes: z.array(z.string().min(1)).default(['email', 'profile']),
  /** The claim that names a person. They must not be able to choose its value. */
  nameClaim: z.string().min(1).default('email'),
  groupsClaim: z.string().min(1).default('groups'),
  /** The groups that give each role. Whoever is in none cannot sign in. */
  roles: z
    .partialRecord(Role.exclude(['agent']), Groups)
    .refine((roles) => Object.values(roles).flat().length > 0, 'must give some role to some group'),
  /** Groups are read at sign-in, so this is how long a change at the provider can take to count. */
  sessionFor: Duration.pipe(
    z
      .number()
      .min(UNIT_MS.s, 'must be 1s or more')
      .max(7 * UNIT_MS.d, 'must be 7d or less'),
  ).prefault('12h'),
});
export type SignIn = z.infer<typeof SignIn>;
