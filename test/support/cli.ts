import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { CHECKOUT } from './folder.ts';

export const BIN = join(CHECKOUT, 'dist/src/cli/main.js');

const inherited = Object.entries(process.env).filter(([name]) => !/^FIREBREAK_(URL|TOKEN)$/.test(name));

/** Starts a Node program as a user would. It is stopped when the test ends. */
export function startNode(cwd: string, args: string[], env: Record<string, string> = {}) {
  const child = spawn(process.execPath, args, { cwd, env: { ...Object.fromEntries(inherited), ...env } });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  const ended = once(child, 'close').then(([code]) => ({
    code,
    ...output,
    json: () => JSON.parse(output.stdout),
  }));
  onTestFinished(async () => {
    child.kill();
    await ended;
  });
  return { child, output, ended };
}

export function startFirebreak(cwd: string, args: string[], env: Record<string, string> = {}) {
  return startNode(cwd, [BIN, ...args], env);
}

/** Runs the built CLI to its end. */
export function firebreak(cwd: string, args: string[], env: Record<string, string> = {}) {
  return startFirebreak(cwd, args, env).ended;
}
