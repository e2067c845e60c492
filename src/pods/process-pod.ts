import { $ } from 'zx/core';
import { NoAnswerError } from '../errors.ts';
import { Child, type ChildOptions } from './child.ts';
import { watchForStrays } from './strays.ts';

/** zx keeps all that a process prints, unless it is given a list that forgets. */
class Forgetful extends Array<string | Buffer> {
  override push(): number {
    return 0;
  }
}

/** Starts an agent as a container would: with exactly this environment, and with no daemon of its own left behind. */
export function startProcessPod(
  command: readonly string[],
  options: Omit<ChildOptions, 'stdio'> & { cwd: string },
): Child {
  const output = options.onOutput ? 'pipe' : 'ignore';
  const nothing = new Forgetful();
  const strays = watchForStrays();
  // zx quotes each word, and `exec` makes the agent itself the group's leader.
  const { child } = $({
    cwd: options.cwd,
    env: { ...options.env, ...strays.tag },
    detached: true,
    nothrow: true,
    quiet: true,
    stdio: ['ignore', output, output],
    store: { stdout: nothing, stderr: nothing, stdall: nothing },
  })`exec -- ${command}`;
  if (!child) {
    strays.end();
    throw new NoAnswerError(
      `${command[0]} could not be started. Check that its folder exists, and that bash is on PATH.`,
    );
  }
  const pod = new Child(child, options);
  void pod.ended.then(() => strays.end());
  return pod;
}
