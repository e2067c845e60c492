import { z } from 'zod';
import { Text } from '../../config/fields.ts';
import { readSecret, Secret } from '../../config/secrets.ts';
import { call } from '../../plugin/http.ts';
import { referencesIn } from '../../template.ts';
import { defineAction, type StepContext } from '../../plugin/action.ts';

const Address = z.string().regex(/^https?:\/\/[^/?#]/, 'must be an http or https address');

const Args = z.strictObject({
  method: z
    .preprocess(
      (method) => (typeof method === 'string' ? method.toUpperCase() : method),
      z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE']),
    )
    .default('POST'),
  url: Address,
  /** Sent with the check too, if that goes to the same origin. */
  headers: z
    .record(z.string(), z.union([Text, Secret], 'must be text, { env: NAME } or { file: PATH }'))
    .default({}),
  body: z.json().optional(),
  /** The service's own promise that it honours Idempotency-Key. */
  idempotent: z.boolean().default(false),
  verify: z
    .strictObject({ url: Address, status: z.int().min(200).max(499).default(200), contains: Text.optional() })
    .optional(),
});
type Args = z.infer<typeof Args>;

const CLIENT_STATUSES = Array.from({ length: 200 }, (_, index) => 300 + index);

export const http = defineAction<Args, null>({
  name: 'http',
  args: Args,
  target: z.null(),
  phase: 'roll-back',
  quotesArgs: false,
  repeatable: ({ idempotent }) => idempotent,

  verifiesOnWorker: ({ headers }) => Object.values(headers).some((value) => typeof value !== 'string'),
  check: ({ url, verify }) =>
    Object.entries({ url, verify: verify?.url ?? url })
      .filter(([key, address]) => (key === 'url' || verify) && referencesIn(originOf(address)).length > 0)
      .map(([key]) => [key, 'lets an input choose the host. Write the host out']),

  plan: async ({ args }) => ({ summary: `Send ${args.method} to ${originOf(args.url)}.`, target: null }),

  async apply(context) {
    const { args, requestId, timeoutMs } = context;
    const headers = { 'idempotency-key': requestId, ...headersOf(context) };
    await call(originOf(args.url), args.url, { method: args.method, headers, body: args.body, timeoutMs });
  },

  async verify(context) {
    const { verify, url } = context.args;
    if (!verify) return { status: 'none', detail: 'The step has no `verify`.' };
    const origin = originOf(verify.url);
    const headers = origin === originOf(url) ? headersOf(context) : {};
    const { status, text } = await call(origin, verify.url, { headers, accept: CLIENT_STATUSES });
    const hasText = text.includes(verify.contains ?? '');
    return {
      status: status === verify.status && hasText ? 'holds' : 'refuted',
      detail: `The check answered HTTP ${status}${hasText ? '' : ', without the expected text'}.`,
    };
  },
});

function headersOf({ args, root }: StepContext<Args>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(args.headers).map(([name, value]) => [
      name.toLowerCase(),
      typeof value === 'string' ? value : readSecret(value, root),
    ]),
  );
}

/** The rest of an address may hold a secret or an input, so this is all that is ever shown of it. */
function originOf(url: string): string {
  return /^https?:\/\/[^/?#]*/.exec(url)?.[0].replace(/\/\/.*@/, '//') ?? '';
}
