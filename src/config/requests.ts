// A request and a command with their checks, as a runbook's step and a tool's `reverse` both write them.
import { z } from 'zod';
import { Argv, Text } from './fields.ts';
import { readSecret, Secret } from './secrets.ts';

export const Address = z.string().regex(/^https?:\/\/[^/?#]/, 'must be an http or https address');

export const RequestHeaders = z
  .record(z.string(), z.union([Text, Secret], 'must be text, { env: NAME } or { file: PATH }'))
  .default({});

export const HttpRequest = z.strictObject({
  method: z
    .preprocess(
      (method) => (typeof method === 'string' ? method.toUpperCase() : method),
      z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE']),
    )
    .default('POST'),
  url: Address,
  /** Sent with the check too, if that goes to the same origin. */
  headers: RequestHeaders,
  body: z.json().optional(),
  /** Sent as a form, in place of `body`. */
  form: z.record(z.string(), Text).optional(),
  /** The service's own promise that it honours Idempotency-Key. */
  idempotent: z.boolean().default(false),
  verify: z
    .strictObject({
      url: Address,
      status: z.int().min(200).max(499).default(200),
      contains: Text.optional(),
      /** The values that a JSON answer must have, by their dotted paths. */
      json: z.record(z.string(), Text).optional(),
    })
    .optional(),
});
export type HttpRequest = z.infer<typeof HttpRequest>;

export const CommandRequest = z.strictObject({
  run: Argv,
  verify: Argv.optional(),
  /** Default: the project's folder. */
  cwd: z.string().min(1).optional(),
  /** The command's own promise that running it twice is the same as once. */
  idempotent: z.boolean().default(false),
});
export type CommandRequest = z.infer<typeof CommandRequest>;

/** Headers as they are sent, with each secret read afresh. */
export function readHeaders(headers: z.infer<typeof RequestHeaders>, root: string): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [
      name.toLowerCase(),
      typeof value === 'string' ? value : readSecret(value, root),
    ]),
  );
}

/** The rest of an address may hold a secret or an input, so this is all that is ever shown of it. */
export function originOf(url: string): string {
  return /^https?:\/\/[^/?#]*/.exec(url)?.[0].replace(/\/\/.*@/, '//') ?? '';
}
