import { z } from 'zod';
import { Secret } from './secrets.ts';

const Url = z.url({ protocol: /^https?$/, error: 'must be an http or https address' });

export const ConnectorConfig = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('http-issuer'), mint: Url, revoke: Url, probe: Url, token: Secret }),
  z.strictObject({ type: z.literal('secret-file'), path: z.string().min(1) }),
  z.strictObject({ type: z.literal('langfuse'), url: Url, publicKey: Secret, secretKey: Secret }),
  z.strictObject({ type: z.literal('http-store'), url: Url, token: Secret.optional() }),
  z.strictObject({ type: z.literal('folder'), path: z.string().min(1) }),
]);
export type ConnectorConfig = z.infer<typeof ConnectorConfig>;

/** The jobs that a connector can do, and the types that do each. */
export const CONNECTOR_KINDS = {
  issuer: ['http-issuer'],
  secret: ['secret-file'],
  prompts: ['langfuse'],
  data: ['http-store', 'folder'],
} as const satisfies Record<string, readonly ConnectorConfig['type'][]>;
export type ConnectorKind = keyof typeof CONNECTOR_KINDS;
