#!/usr/bin/env node
import { CommanderError } from 'commander';
import { errorCode, InputError, isExplained, safeMessage } from '../errors.ts';
import { hasRunPlugin } from '../plugin/background.ts';
import { exitWhenFlushed } from './interrupt.ts';
import { EXIT, tell } from './output.ts';
import { createProgram } from './program.ts';

// A reader such as `head` may leave early.
process.stdout.on('error', (error) => {
  if (errorCode(error) !== 'EPIPE') throw error;
});

try {
  await createProgram().parseAsync();
} catch (error) {
  process.exitCode = report(error);
}
// A plug-in may have left a connection or a timer open.
if (hasRunPlugin()) exitWhenFlushed();

function report(error: unknown): number {
  if (error instanceof CommanderError) {
    if (error.exitCode === 0) return EXIT.pass;
    printForScripts(error.code === 'commander.help' ? 'Name a command.' : error.message);
    return EXIT.badInput;
  }
  const hint = error instanceof InputError ? error.hint : undefined;
  const next = isExplained(error) ? hint : 'Set FIREBREAK_DEBUG=1 to see where.';
  const message = [safeMessage(error), next].filter(Boolean).join(' ');
  tell(message);
  if (process.env.FIREBREAK_DEBUG) console.error(error);
  printForScripts(message);
  return error instanceof InputError ? EXIT.badInput : EXIT.inconclusive;
}

function printForScripts(error: string): void {
  if (process.argv.includes('--json')) process.stdout.write(`${JSON.stringify({ error })}\n`);
}
