import { execFileSync } from 'node:child_process';

/** The command lines of the live processes that mention this text. */
export function processesMentioning(text: string) {
  return execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes(text));
}
