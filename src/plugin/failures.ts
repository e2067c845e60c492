import { errorCode, InputError, NoAnswerError, OUTCOME } from '../errors.ts';

/** It surely had no effect. The message is shown and stored, so it must hold no secret and no payload. */
export class FailedError extends InputError {
  override readonly name = 'FailedError';
}

/** Undefined for an error that nobody worded for people to read. */
export function outcomeOf(error: unknown): unknown {
  return error instanceof Error && OUTCOME in error ? error[OUTCOME] : undefined;
}

/** All that may be shown of a plug-in's stray error. Its message could quote anything. */
export function kindOf(error: unknown): string {
  const names = [errorCode(error), error instanceof Error ? error.name : undefined];
  return (
    names.find((name) => /^([A-Z][A-Z_\d]{1,47}|[A-Za-z]{0,32}(Error|Exception))$/.test(name ?? '')) ??
    'an error'
  );
}

/** A plug-in's error as one of Firebreak's own. `where` is such as "apply of the action drain-queue". */
export function explained(error: unknown, where: string): InputError | NoAnswerError {
  const outcome = outcomeOf(error);
  if (!(error instanceof Error) || outcome === undefined)
    return new NoAnswerError(`A plug-in threw ${kindOf(error)} in ${where}. Its text is not kept.`);
  return outcome === 'failed' ? new InputError(error.message) : new NoAnswerError(error.message);
}
