import { z } from 'zod';
import { Duration, Url } from './fields.ts';
import { Secret } from './secrets.ts';

export const ConnectorConfig = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('http-issuer'), mint: Url, revoke: Url, probe: Url, token: Secret }),
  z.strictObject({ type: z.literal('secret-file'), path: z.string().min(1) }),
  z.strictObject({ type: z.literal('langfuse'), url: Url, publicKey: Secret, secretKey: Secret }),
  z.strictObject({ type: z.literal('http-store'), url: Url, token: Secret.optional() }),
  z.strictObject({ type: z.literal('folder'), path: z.string().min(1) }),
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

/** The jobs that a connector can do, and the types that do each. */
export const CONNECTOR_KINDS = {
  issuer: ['http-issuer'],
  secret: ['secret-file'],
  prompts: ['langfuse'],
  data: ['http-store', 'folder'],
  store: ['http-store', 'folder', 'backups'],
  notifier: ['slack', 'pagerduty', 'webhook'],
} as const satisfies Record<string, readonly ConnectorConfig['type'][]>;
export type ConnectorKind = keyof typeof CONNECTOR_KINDS;
