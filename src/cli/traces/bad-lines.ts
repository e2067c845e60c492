import type { BadLines } from '../../traces/read-files.ts';
import { count } from '../../wording.ts';
import { EXIT, tell } from '../output.ts';

const MAX_SHOWN = 20;

/** Names the lines that were left out or are in question, and makes the command exit with 2 if there are any. */
export function reportBadLines(listed: BadLines['listed'], total: number): void {
  if (total === 0) return;
  for (const { file, line, cause } of listed.slice(0, MAX_SHOWN))
    tell(`${line === undefined ? file : `${file}:${line}`}: ${cause}`);
  tell(
    `${count(total, 'bad line or span', 'bad lines or spans')} could not be placed. The rest was read. Mend them and run this again.`,
  );
  process.exitCode = EXIT.badInput;
}
