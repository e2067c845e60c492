import { z } from 'zod';
import { HttpRequest, originOf, readHeaders } from '../../config/requests.ts';
import { jsonOrText, scalarText, valueAt } from '../../data.ts';
import { call, THROTTLED } from '../../plugin/http.ts';
import { referencesIn } from '../../template.ts';
import { defineAction } from '../../plugin/action.ts';

const CLIENT_STATUSES = Array.from({ length: 200 }, (_, index) => 300 + index);
/** These speak of the credential, so they refute nothing, unless a refusal is what the check is for. */
const REFUSALS = new Set([401, 403]);

type Complaint = [key: string, complaint: string];
const BOTH_BODIES: Complaint = ['form', 'cannot be sent with `body`. Keep one'];

export const http = defineAction<HttpRequest, null>({
  name: 'http',
  args: HttpRequest,
  target: z.null(),
  phase: 'roll-back',
  quotesArgs: false,
  repeatable: ({ idempotent }) => idempotent,

  verifiesOnWorker: ({ headers }) => Object.values(headers).some((value) => typeof value !== 'string'),
  check: ({ url, verify, body, form }) => [
    ...Object.entries({ url, verify: verify?.url ?? url })
      .filter(([key, address]) => (key === 'url' || verify) && referencesIn(originOf(address)).length > 0)
      .map(([key]): Complaint => [key, 'lets an input choose the host. Write the host out']),
    ...(form && body !== undefined ? [BOTH_BODIES] : []),
  ],

  plan: async ({ args }) => ({ summary: `Send ${args.method} to ${originOf(args.url)}.`, target: null }),

  async apply({ args, root, requestId, timeoutMs }) {
    const { url, method, body, form } = args;
    const headers = { 'idempotency-key': requestId, ...readHeaders(args.headers, root) };
    await call(originOf(url), url, { method, headers, body, form, timeoutMs, retryOn: THROTTLED });
  },

  async verify({ args, root }) {
    const { verify, url } = args;
    if (!verify) return { status: 'none', detail: 'The step has no `verify`.' };
    const origin = originOf(verify.url);
    const headers = origin === originOf(url) ? readHeaders(args.headers, root) : {};
    const { status, text } = await call(origin, verify.url, {
      headers,
      accept: CLIENT_STATUSES.filter((one) => !REFUSALS.has(one) || REFUSALS.has(verify.status)),
      retryOn: THROTTLED,
    });
    const hasText =
      text.includes(verify.contains ?? '') &&
      Object.entries(verify.json ?? {}).every(
        ([path, value]) => scalarText(valueAt(jsonOrText(text), path)) === value,
      );
    return {
      status: status === verify.status && hasText ? 'holds' : 'refuted',
      detail: `The check answered HTTP ${status}${hasText ? '' : ', without the expected text'}.`,
    };
  },
});
