import { z } from 'zod';
import { Sensitivity } from '../policy/policy.ts';
import { UNIT_MS } from '../time.ts';
import { Duration } from './fields.ts';

/** The names that Firebreak's own data has in a receipt. No connector may take them. */
export const OWN_STORE = 'firebreak';
export const OWN_BACKUPS = 'firebreak-backups';

const KeptFor = Duration.pipe(z.number().min(1000, 'must be at least 1s'));

/** How long a trace of each class is kept after its last event. A class that is left out is kept for good. */
export const Retention = z.strictObject({
  public: KeptFor.optional(),
  internal: KeptFor.optional(),
  confidential: KeptFor.optional(),
  restricted: KeptFor.optional(),
  /** How long an incident's evidence is held after it ends. */
  evidence: KeptFor.default(30 * UNIT_MS.d),
});
export type Retention = z.infer<typeof Retention>;

const Ceiling = z.enum(['none', ...Sensitivity.options]);
export type Ceiling = z.infer<typeof Ceiling>;

function clearance(
  read: Ceiling,
  exported: Ceiling,
): z.ZodPrefault<z.ZodType<Record<'read' | 'export', Ceiling>, object>> {
  return z.strictObject({ read: Ceiling.default(read), export: Ceiling.default(exported) }).prefault({});
}

/** The highest class of trace that each role may read, and export. */
export const Access = z.strictObject({
  viewer: clearance('internal', 'none'),
  reviewer: clearance('confidential', 'internal'),
  responder: clearance('restricted', 'confidential'),
  admin: clearance('restricted', 'restricted'),
});
