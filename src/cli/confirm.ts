import { createInterface } from 'node:readline/promises';
import { tell } from './output.ts';

/** Whether a person at a terminal types this word. */
export async function isConfirmed(word: string): Promise<boolean> {
  if (!process.stdin.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal
    .question(`This cannot be undone. Type "${word}" to go on: `)
    .catch(() => null);
  terminal.close();
  // Ctrl-C and Ctrl-D leave the cursor after the question.
  if (answer === null) tell('');
  return answer?.trim() === word;
}
