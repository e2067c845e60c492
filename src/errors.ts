/** Marks what an error says of an outcome. Unlike its class, the mark is the same in every installed copy of Firebreak. */
export const OUTCOME = Symbol.for('firebreak.outcome');

/** The input or the usage is wrong. The message names the cause and the next step, never a payload. */
export class InputError extends Error {
  override readonly name: string = 'InputError';
  /** The flag or command that helps. A terminal gets it after the message, and the console's pages do not. */
  readonly hint: string | undefined;

  constructor(message?: string, options?: ErrorOptions & { hint?: string }) {
    super(message, options);
    this.hint = options?.hint;
  }

  get [OUTCOME](): string {
    return 'failed';
  }
}

/** The thing that the caller named does not exist. */
export class NotFoundError extends InputError {
  override readonly name = 'NotFoundError';
}

/** The caller is known, and may not do this. */
export class DeniedError extends InputError {
  override readonly name = 'DeniedError';
}

/** The request is sound, and what it acts on is not in a state to take it. */
export class ConflictError extends InputError {
  override readonly name = 'ConflictError';
}

/** Something that Firebreak needs did not answer, so the outcome is not known. */
export class NoAnswerError extends Error {
  override readonly name = 'NoAnswerError';

  get [OUTCOME](): string {
    return 'unknown';
  }
}

/** A system error's code, such as `ENOENT`. Unlike its message, the code never quotes data. */
export function errorCode(error: unknown): string | undefined {
  if (typeof error !== 'object' || error === null) return undefined;
  if ('code' in error && typeof error.code === 'string') return error.code;
  return 'cause' in error ? errorCode(error.cause) : undefined;
}

/** Whether Firebreak itself worded this error. */
export function isExplained(error: unknown): error is InputError | NoAnswerError {
  return error instanceof InputError || error instanceof NoAnswerError;
}

/** What may be shown or stored of an error. A foreign error's message may quote data, so only its kind is. */
export function safeMessage(error: unknown): string {
  if (isExplained(error)) return error.message;
  return `Firebreak failed unexpectedly (${errorCode(error) ?? (error instanceof Error ? error.name : 'unknown')}).`;
}
