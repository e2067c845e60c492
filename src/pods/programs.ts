import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

/** The executable file that a command's first word means: a path from `cwd`, or a name on PATH. */
export function findProgram(program: string, cwd: string, path = process.env.PATH ?? ''): string | undefined {
  const folders = program.includes('/') ? [cwd] : path.split(delimiter);
  return folders.map((folder) => resolve(cwd, folder, program)).find(isExecutable);
}

/** The complaint about a program that `findProgram` did not find. */
export function missingProgram(program: string): string {
  const find = program.includes('/') ? 'Check the path, and `chmod +x` it' : 'Install it, or put it on PATH';
  const fix = program.includes(' ') ? 'Put a comma between the program and each argument' : find;
  return `names "${program}", which is not a program that can be run. ${fix}.`;
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** How to call Firebreak again. What npx or an npm script started is most likely not on the shell's PATH. */
export function ownCommand(): string {
  return /^\W?firebreak\b/.test(process.env.npm_lifecycle_script ?? '') ? 'npx firebreak' : 'firebreak';
}
