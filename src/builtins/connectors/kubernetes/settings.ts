import { z } from 'zod';
import { Path } from '../../../config/fields.ts';

const ObjectName = z
  .string()
  .regex(
    /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/,
    'must be a Kubernetes name: lower case, digits and dashes',
  );
const DataKey = z.string().regex(/^[\w.-]{1,253}$/, 'must be letters, digits, dots, dashes or underscores');
/** There is no default cluster: whichever one a laptop last used is the wrong one to halt. */
const ClusterSettings = z.strictObject({
  kubeconfig: Path,
  context: z.string().min(1).optional(),
  namespace: ObjectName,
});
export type ClusterSettings = z.infer<typeof ClusterSettings>;

export const FlagSettings = ClusterSettings.extend({
  configMap: ObjectName,
  key: DataKey.default('halted'),
  /** The one whose pods read the flag. */
  deployment: ObjectName,
  /** Where in its container the agent reads the flag. */
  file: Path.startsWith('/', 'must be an absolute path').optional(),
  /** A file that declares the Deployment, for `check`. */
  manifest: Path.optional(),
});
export type FlagSettings = z.infer<typeof FlagSettings>;

export const ScaleSettings = ClusterSettings.extend({ deployment: ObjectName });
export type ScaleSettings = z.infer<typeof ScaleSettings>;

export const SecretSettings = ClusterSettings.extend({
  secret: ObjectName,
  key: DataKey,
  restart: z.array(ObjectName).default([]),
});
export type SecretSettings = z.infer<typeof SecretSettings>;

export const PromptsSettings = ClusterSettings.extend({
  configMap: ObjectName,
  restart: z.array(ObjectName).default([]),
});
export type PromptsSettings = z.infer<typeof PromptsSettings>;
