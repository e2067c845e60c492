import { z } from 'zod';
import { Duration, Url } from './fields.ts';
import { Secret } from './secrets.ts';

const Path = z.string().min(1);

const ObjectName = z
  .string()
  .regex(
    /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/,
    'must be a Kubernetes name: lower case, digits and dashes',
  );
const DataKey = z.string().regex(/^[\w.-]{1,253}$/, 'must be letters, digits, dots, dashes or underscores');
/** There is no default cluster: whichever one a laptop last used is the wrong one to halt. */
const Cluster = z.strictObject({
  kubeconfig: Path,
  context: z.string().min(1).optional(),
  namespace: ObjectName,
});
export type Cluster = z.infer<typeof Cluster>;

const VaultPath = z
  .string()
  .regex(/^[\w@-][\w.@-]*(\/[\w@-][\w.@-]*)*$/, 'must be a Vault path with no slash at either end');
const Vault = z.strictObject({
  url: Url,
  token: Secret,
  namespace: VaultPath.optional(),
  /** Where the KV v2 engine is mounted. */
  mount: VaultPath.default('secret'),
});
export type Vault = z.infer<typeof Vault>;

export const SelectorPart = z.enum(['subject', 'recipient', 'traces', 'window']);
export type SelectorPart = z.infer<typeof SelectorPart>;

export const KEY_PLACEHOLDER = /\$\((subject|recipient|trace)\)/;
const KeyPattern = z
  .string()
  .min(1)
  .refine(
    (pattern) => !pattern.replace(KEY_PLACEHOLDER, '').includes('$('),
    'may hold one of $(subject), $(recipient) and $(trace), and no other reference',
  )
  .refine(
    (pattern) => !/[*?]\$\(|\$\(\w+\)[*?]/.test(pattern),
    'has a wildcard right beside its reference, so purging c-1 would take c-10 too. Put the separator between them',
  );

/** A column, or a path into a JSON column such as `metadata.customer_id`. */
const Column = z.string().regex(/^[^.]+(\.[^.]+)*$/, 'must be a column, or a path into a JSON column');
const Columns = z
  .strictObject({ subject: Column, recipient: Column, trace: Column, text: Column, time: Column })
  .partial()
  .refine((columns) => Object.keys(columns).length > 0, 'must name a column to find rows by');

export const ConnectorConfig = z.discriminatedUnion('type', [
  Cluster.extend({
    type: z.literal('kubernetes-flag'),
    configMap: ObjectName,
    key: DataKey.default('halted'),
    /** The one whose pods read the flag. */
    deployment: ObjectName,
    /** Where in its container the agent reads the flag. */
    file: Path.startsWith('/', 'must be an absolute path').optional(),
    /** A file that declares the Deployment, for `check`. */
    manifest: Path.optional(),
  }),
  Cluster.extend({ type: z.literal('kubernetes-scale'), deployment: ObjectName }),
  z.strictObject({ type: z.literal('http-issuer'), mint: Url, revoke: Url, probe: Url, token: Secret }),
  Vault.extend({
    type: z.literal('vault-lease'),
    path: VaultPath,
    /** Where in the KV engine each mint is noted, since Vault has no idempotency key. */
    records: VaultPath.default('firebreak/mints'),
    /** A database at which to try the credential. */
    postgres: z
      .url({ protocol: /^postgres(ql)?$/, hostname: /./, error: 'must be a postgres:// address' })
      .optional(),
  }),
  Vault.extend({ type: z.literal('vault-kv'), path: VaultPath, key: z.string().min(1) }),
  Cluster.extend({
    type: z.literal('kubernetes-secret'),
    secret: ObjectName,
    key: DataKey,
    restart: z.array(ObjectName).default([]),
  }),
  z.strictObject({ type: z.literal('secret-file'), path: Path }),
  z.strictObject({ type: z.literal('prompt-files'), path: Path }),
  Cluster.extend({
    type: z.literal('kubernetes-prompts'),
    configMap: ObjectName,
    restart: z.array(ObjectName).default([]),
  }),
  z.strictObject({
    type: z.literal('langfuse'),
    url: Url,
    publicKey: Secret,
    secretKey: Secret,
    /** How long after it was sent a trace may first show. */
    ingestionDelay: Duration.prefault('10m'),
    /** The plan's limit on the public API. Default: the smallest plan's on Langfuse Cloud, and none elsewhere. */
    requestsPerMinute: z.int().min(2).optional(),
  }),
  z.strictObject({
    type: z.literal('http-store'),
    url: Url,
    token: Secret.optional(),
    selectsBy: z.array(SelectorPart).min(1).default(SelectorPart.options),
  }),
  z.strictObject({ type: z.literal('redis'), url: Secret, keys: z.array(KeyPattern).min(1) }),
  z.strictObject({
    type: z.literal('pgvector'),
    url: Secret,
    table: z.string().regex(/^[^.]+(\.[^.]+)?$/, 'must be a table, or schema.table'),
    columns: Columns,
  }),
  z.strictObject({
    type: z.literal('s3'),
    bucket: z.string().min(1),
    prefix: z.string().default(''),
    region: z.string().min(1),
    endpoint: Url.optional(),
    accessKeyId: Secret,
    secretAccessKey: Secret,
    sessionToken: Secret.optional(),
  }),
  z.strictObject({ type: z.literal('folder'), path: Path }),
  z.strictObject({ type: z.literal('backups'), keptFor: Duration }),
  z.strictObject({ type: z.literal('slack'), webhook: Secret }),
  z.strictObject({
    type: z.literal('pagerduty'),
    routingKey: Secret,
    url: Url.default('https://events.pagerduty.com/v2/enqueue'),
  }),
  z.strictObject({ type: z.literal('webhook'), url: Url, token: Secret.optional() }),
]);
export type ConnectorConfig = z.infer<typeof ConnectorConfig>;
export type ConfigOf<Type> = Extract<ConnectorConfig, { type: Type }>;

const DATA_TYPES = ['http-store', 'langfuse', 'redis', 'pgvector', 's3', 'folder'] as const;

/** The jobs that a connector can do, and the types that do each. */
export const CONNECTOR_KINDS = {
  switch: ['kubernetes-flag', 'kubernetes-scale'],
  issuer: ['http-issuer', 'vault-lease'],
  secret: ['secret-file', 'vault-kv', 'kubernetes-secret'],
  prompts: ['langfuse', 'prompt-files', 'kubernetes-prompts'],
  data: DATA_TYPES,
  store: [...DATA_TYPES, 'backups'],
  notifier: ['slack', 'pagerduty', 'webhook'],
} as const satisfies Record<string, readonly ConnectorConfig['type'][]>;
export type ConnectorKind = keyof typeof CONNECTOR_KINDS;
