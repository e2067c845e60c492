import type { Code } from './event.ts';

const TIMEOUT = /time[ _]?d?[ _]?out|deadline[ _]?exceeded/i;
const DENIED = /permission[ _]?denied|access[ _]?denied|forbidden|unauthori[sz]ed/i;

/** All that is kept of a failure: one code, told from its HTTP status and the names of its kind. */
export function codeOfFailure(status: unknown, labels: readonly unknown[]): Code {
  const says = (pattern: RegExp): boolean =>
    labels.some((label) => typeof label === 'string' && pattern.test(label.slice(0, 200)));
  if (status === 401 || status === 403) return 'denied';
  if (status === 408 || status === 504 || says(TIMEOUT)) return 'timeout';
  return says(DENIED) ? 'denied' : 'failed';
}
