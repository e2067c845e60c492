import { vi } from 'vitest';
import { EXIT } from '../../src/cli/output.ts';
import { createProgram } from '../../src/cli/program.ts';
import { InputError } from '../../src/errors.ts';

/** Runs a command without the cost of starting Node. It borrows the process, so run one at a time. */
export async function inThisProcess(root: string, args: string[], env: Record<string, string> = {}) {
  const output = { stdout: '', stderr: '' };
  const spies = Object.keys(output).map((stream) =>
    vi.spyOn(process[stream], 'write').mockImplementation((text) => Boolean((output[stream] += text))),
  );
  for (const [name, value] of Object.entries({
    FIREBREAK_URL: undefined,
    FIREBREAK_TOKEN: undefined,
    ...env,
  }))
    vi.stubEnv(name, value);
  const cwd = process.cwd();
  process.chdir(root);
  try {
    await createProgram().parseAsync(args, { from: 'user' });
    return { code: process.exitCode ?? EXIT.pass, ...output, json: () => JSON.parse(output.stdout) };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { code: EXIT.badInput, ...output, stderr: output.stderr + error.message };
  } finally {
    process.exitCode = undefined;
    process.chdir(cwd);
    vi.unstubAllEnvs();
    for (const spy of spies) spy.mockRestore();
  }
}
