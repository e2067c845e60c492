import type { Reply } from '../../../stubs/stub.ts';
import type { Delivery } from './transport.ts';

/**
 * The reply to send, or nothing once it is time to close the connection.
 * @param callerLeft Fires when the caller stops waiting.
 */
export async function settle(
  outcome: Delivery,
  holdForMs: number,
  callerLeft?: AbortSignal | null,
): Promise<Reply | undefined> {
  if (outcome.kind === 'reply') return outcome.reply;
  if (outcome.kind === 'close' || callerLeft?.aborted) return undefined;
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    const end = (reply?: Reply): void => {
      clearTimeout(timer);
      callerLeft?.removeEventListener('abort', leave);
      resolve(reply);
    };
    const leave = (): void => end();
    callerLeft?.addEventListener('abort', leave);
    if (outcome.kind === 'later') {
      outcome.outcome.then((known) => settle(known, holdForMs, callerLeft)).then(end, reject);
    } else if (Number.isFinite(holdForMs)) {
      timer = setTimeout(() => {
        outcome.onOutwaited?.();
        end();
      }, holdForMs);
    }
  });
}
