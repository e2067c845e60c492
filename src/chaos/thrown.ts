import { fileURLToPath } from 'node:url';
import { shownPath } from '../config/files.ts';
import { errorCode, InputError } from '../errors.ts';

const FIRST_OWN_FRAME =
  /^(?!.*\/(?:node_modules|src\/chaos|stubs)\/)[ \t]+at (?:.*\()?((?:file:\/\/)?\/.*?):(\d+):\d+\)?$/m;

/** What kind of error the user's code threw, and where. The message is left out, since it may quote data. */
export function describeThrown(error: unknown): string {
  if (!(error instanceof Error)) return 'a value that is not an Error';
  // A stack begins with the message, which may quote another program's stack.
  const [, file, line] =
    FIRST_OWN_FRAME.exec((error.stack ?? '').replace(`: ${error.message}\n`, '\n')) ?? [];
  const place = file && shownPath(file.startsWith('file:') ? fileURLToPath(file) : file);
  return `${errorCode(error) ?? error.constructor.name}${place ? ` at ${place}:${line}` : ''}`;
}

/** An error in a scenario's own code, as bad input. */
export function asMistake(error: unknown, culprit: string): InputError {
  // By name, because a scenario may have imported another copy of Firebreak.
  if (error instanceof Error && error.name === 'InputError') return new InputError(error.message);
  return new InputError(`${culprit} threw ${describeThrown(error)}. Mend it there.`, { cause: error });
}
