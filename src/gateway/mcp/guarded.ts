import type { IncomingHttpHeaders } from 'node:http';
import { isRecord, scalarText } from '../../data.ts';
import type { Calls, Send } from '../calls.ts';
import { GatewayError } from '../errors.ts';
import { jobOf } from '../job.ts';
import { withField } from '../json-edit.ts';
import { failureAnswer, type GuardedRequest, type Message } from './messages.ts';
import { recordedAnswer } from './recorded.ts';

/** MCP has no place of its own for an idempotency key. */
const DEFAULT_KEY_PLACE = '_meta.idempotency_key';

export interface Transport {
  headers: IncomingHttpHeaders;
  /** `args.NAME` or `_meta.NAME`. */
  keyPlace: string | undefined;
  /** Makes what sends the request, which reads as `text` once it has its key. */
  sender: (text: string) => Send;
}

/** Takes a request through the guard, over any transport. It gives an answer only if the request was not sent. */
export async function guardRequest(
  calls: Calls,
  request: GuardedRequest,
  { headers, keyPlace = DEFAULT_KEY_PLACE, sender }: Transport,
): Promise<Message | undefined> {
  const { tool: name, params, text } = request;
  const job = jobOf(headers, params._meta);
  try {
    if (name === undefined) {
      const played = await calls.read(job, sender(text));
      return played && recordedAnswer(request, played);
    }
    if (!calls.policyOf(name))
      calls.warn(
        'An MCP tool is not among the `tools` of firebreak.yaml, so it counts as a write and none of its fields is kept. `firebreak policy suggest` drafts them.',
      );
    const [part, field = ''] = keyPlace.split(/\.(.*)/s);
    const given = params.arguments ?? {};
    const { [field]: _ownKey, ...others } = isRecord(given) ? given : {};
    const args = part === 'args' && isRecord(given) ? others : given;
    const holder = part === 'args' ? 'arguments' : '_meta';
    const fields = params[holder];
    const ownKey = isRecord(fields) ? scalarText(fields[field]) : undefined;
    const key = calls.keyFor(job, name, args, ownKey);
    const keyed = key && key !== ownKey ? withKey(request, holder, field, key) : text;
    const played = await calls.tool(job, { name, args, key }, sender(keyed));
    return played && recordedAnswer(request, played);
  } catch (error) {
    if (error instanceof GatewayError) return failureAnswer(request, error);
    throw error;
  }
}

function withKey({ params, text }: GuardedRequest, holder: string, field: string, key: string): string {
  return isRecord(params[holder])
    ? withField(text, ['params', holder, field], key)
    : withField(text, ['params', holder], { [field]: key });
}
