import { errorCode } from '../errors.ts';
import { isRecord, valueAt } from '../data.ts';
import type { Code, Earlier, Refusal } from '../policy/event.ts';
import { codeOfFailure } from '../policy/failure.ts';
import { type Act, isWrite } from '../policy/halt.ts';

const MCP_REQUEST_TIMEOUT = -32001;
const BROKEN_CONNECTION = /^(ECONNRESET|ECONNABORTED|EPIPE|UND_ERR_SOCKET)$/;
const NO_CONNECTION = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$/;
const STATUS_PATHS = ['status', 'statusCode', 'response.status', 'response.statusCode'];
/** With these, the request or an earlier try of it may still be carried out. */
const UNDECIDED_STATUSES = new Set([408, 409, 499]);

const REFUSALS: Record<Refusal, string> = {
  halt: 'the agent is halted',
  'no-lease':
    'this replica holds no lease, since the server does not answer or turns its token down, or the guard is closed',
  repeat: 'its arguments lack an identity field, so it cannot be told from a repeat',
  limit: "it does not fit within the tool's limit",
  'replay-write': 'a replay does not write',
  'replay-miss': 'the recording has no such call',
};

const REPEATS: Record<Earlier, string> = {
  done: 'this write has been made already',
  unknown: 'this write was tried before, and it is not known yet whether it was made',
};

// `firebreak` and `firebreak-guard` each have these classes, and an agent's libraries may use both. The brands make
// `instanceof` hold for an error from either.
const REFUSED = Symbol.for('firebreak.RefusedError');
const RECORDED = Symbol.for('firebreak.RecordedError');

/** The guard did not let a call through. Retrying at once will not help. */
export class RefusedError extends Error {
  override readonly name = 'RefusedError';
  readonly refusal: Refusal;
  /** For a `repeat`: whether the earlier write is known to have been made. */
  readonly earlier: Earlier | undefined;

  constructor(refusal: Refusal, earlier?: Earlier) {
    super(`Firebreak refused this call: ${earlier ? REPEATS[earlier] : REFUSALS[refusal]}.`);
    this.refusal = refusal;
    this.earlier = earlier;
    Object.defineProperty(this, REFUSED, { value: true });
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof Error && REFUSED in value;
  }
}

/** A recorded failure, thrown again in a replay. Only its code was stored. */
export class RecordedError extends Error {
  readonly code: Code;
  /** Whether the model's client tried the call again by itself. */
  readonly wasRetried: boolean;

  constructor(code: Code, wasRetried = false) {
    super(`The recorded call ended as "${code}".`);
    this.name = code === 'timeout' ? 'TimeoutError' : 'RecordedError';
    this.code = code;
    this.wasRetried = wasRetried;
    Object.defineProperty(this, RECORDED, { value: true });
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof Error && RECORDED in value;
  }
}

/** The connection broke after it was made, so the request may have arrived. */
export function isBrokenConnection(error: unknown): boolean {
  return BROKEN_CONNECTION.test(errorCode(error) ?? '');
}

/**
 * All that is kept of an error. Its message could hold anything, and is never read. A run that ends on a
 * call's timeout has `failed`: it is over, and its calls say what is unknown.
 */
export function codeOfError(error: unknown, act?: Act): Code {
  try {
    if (error instanceof RefusedError) return 'denied';
    if (act?.kind === 'run' || !isRecord(error)) return 'failed';
    if (error instanceof RecordedError) return error.code;
    // MCP's client reports a timeout by this number alone.
    if (error.code === MCP_REQUEST_TIMEOUT) return 'timeout';
    const code = errorCode(error);
    if (act && isWrite(act) && isBrokenConnection(error)) return 'timeout';
    return codeOfFailure(error.status ?? error.statusCode, [error.name, error.constructor?.name, code]);
  } catch {
    return 'failed';
  }
}

/** Whether a tool's error shows that its request had no effect: the service turned it down, or was never reached. */
export function showsNoEffect(error: unknown): boolean {
  try {
    // A refusal is that of another call inside the tool, and says nothing of the tool's own request.
    if (error instanceof RefusedError || !isRecord(error)) return false;
    const status = STATUS_PATHS.map((path) => valueAt(error, path)).find((one) => typeof one === 'number');
    if (status !== undefined) return status >= 400 && status < 500 && !UNDECIDED_STATUSES.has(status);
    return NO_CONNECTION.test(errorCode(error) ?? '') || codeOfError(error) === 'denied';
  } catch {
    return false;
  }
}
