import { errorCode } from '../errors.ts';
import type { Code, Refusal } from '../policy/event.ts';
import { isRecord } from '../policy/projection.ts';

const REFUSALS: Record<Refusal, string> = {
  halt: 'the agent is halted, or holds no fresh lease',
  'replay-write': 'a replay does not write',
  'replay-miss': 'the recording has no such call',
};

/** The guard did not let a call through. Retrying will not help. */
export class RefusedError extends Error {
  override readonly name = 'RefusedError';
  readonly refusal: Refusal;

  constructor(refusal: Refusal) {
    super(`Firebreak refused this call: ${REFUSALS[refusal]}.`);
    this.refusal = refusal;
  }
}

/** A recorded failure, thrown again in a replay. Only its code was stored. */
export class RecordedError extends Error {
  readonly code: Code;

  constructor(code: Code) {
    super(`The recorded call ended as "${code}".`);
    this.name = code === 'timeout' ? 'TimeoutError' : 'RecordedError';
    this.code = code;
  }
}

/** All that is kept of an error. Its message could hold anything, and is never read. */
export function codeOfError(error: unknown): Code {
  try {
    if (error instanceof RecordedError) return error.code;
    if (error instanceof RefusedError) return 'denied';
    if (!isRecord(error)) return 'failed';
    const status = error.status ?? error.statusCode;
    if (status === 401 || status === 403) return 'denied';
    const labels = [error.name, error.constructor.name, errorCode(error)];
    const isTimeout = labels.some((label) => typeof label === 'string' && /time_?d?_?out/i.test(label));
    return isTimeout || status === 408 || status === 504 ? 'timeout' : 'failed';
  } catch {
    return 'failed';
  }
}
