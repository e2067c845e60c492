// What the end of a relayed call means: for the record, and for the agent.
import type { RefusedError } from '../guard/errors.ts';
import type { CallEnding } from '../guard/trace.ts';
import { formatDuration } from '../wording.ts';
import { GatewayError, refusalOf } from './errors.ts';
import type { Relayed } from './relay.ts';
import type { Upstream } from './upstream.ts';

export const NO_EFFECT: CallEnding = { code: 'failed', returned_failure: true };
export const UNKNOWN: CallEnding = { code: 'timeout' };
export const MAY_HAVE_LANDED = 'It may have taken effect. Check before you send it again.';

/** These ask for the same request elsewhere. */
const SEND_AGAIN = new Set([301, 307, 308]);
/** How a form says that it is done. Any other redirect may as well lead to a page for signing in. */
const SEE_OTHER = 303;

export function endingOf({ end, wasSent, status, refused }: Relayed, isWrite: boolean): CallEnding {
  if (!wasSent) return refused ? { code: 'denied', refused: refused.refusal } : NO_EFFECT;
  // A reader that leaves a stream has had what it wanted.
  if (status !== undefined && (end === 'whole' || (end === 'left' && !isWrite)))
    return { http_status: status, ...endingOfStatus(status, isWrite) };
  return isWrite || end !== 'broken' ? UNKNOWN : { code: 'failed' };
}

function endingOfStatus(status: number, isWrite: boolean): CallEnding {
  if (status === 401 || status === 403) return { code: 'denied' };
  if (status === 408 || status === 504) return UNKNOWN;
  // With no `returned_failure`, a write counts as one that may have landed: a 5xx can follow the commit,
  // and a 409 can mean that an earlier try with its key is still under way.
  if (status >= 499 || status === 409) return { code: 'failed' };
  if (status >= 400 || (isWrite && SEND_AGAIN.has(status))) return NO_EFFECT;
  return { code: isWrite && status >= 300 && status !== SEE_OTHER ? 'failed' : 'ok' };
}

/** What to tell the agent of a call whose answer did not arrive whole. */
export function failureOf(
  { name, timeoutMs }: Upstream,
  { end, wasSent, refused, cause }: Relayed,
  isWrite: boolean,
): GatewayError {
  if (refused) return wasSent && isWrite ? cutOff(refused) : refusalOf(refused);
  const status = end === 'timeout' ? 504 : 502;
  if (!wasSent) {
    const why = end === 'timeout' ? 'no connection in time' : cause;
    return new GatewayError(
      status,
      'unreachable',
      `The upstream ${name} could not be called (${why}). Nothing was sent.`,
    );
  }
  const what =
    end === 'timeout'
      ? `did not answer within ${formatDuration(timeoutMs)}`
      : `gave no whole answer (${cause})`;
  return new GatewayError(
    status,
    'unknown',
    `The upstream ${name} ${what}.${isWrite ? ` ${MAY_HAVE_LANDED}` : ''}`,
  );
}

/** Not a refusal, which would say that nothing happened. */
export function cutOff({ refusal }: RefusedError): GatewayError {
  const why = refusal === 'halt' ? 'the agent is halted' : 'the gateway is stopping';
  return new GatewayError(
    502,
    'unknown',
    `Firebreak cut this call off, because ${why}. It may have taken effect. Do not try again. Tell the user.`,
  );
}
