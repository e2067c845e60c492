import { hostname } from 'node:os';
import { z } from 'zod';
import { CommandRequest } from '../../config/requests.ts';
import { InputError } from '../../errors.ts';
import { signalGroup } from '../../pods/groups.ts';
import { shellWord } from '../../wording.ts';
import { defineAction } from '../../plugin/action.ts';
import { checkCommand, commandProof, runProgram } from './programs.ts';

export const command = defineAction<CommandRequest, null>({
  name: 'command',
  args: CommandRequest,
  target: z.null(),
  phase: 'roll-back',
  timeout: '10m',
  repeatable: ({ idempotent }) => idempotent,

  verifiesOnWorker: ({ verify }) => verify !== undefined,
  check: ({ run, verify, cwd }, { root }) => [
    ...checkCommand('run', run, cwd, root),
    ...checkCommand('verify', verify, cwd, root),
  ],

  plan: async ({ args }) => ({
    summary: `Run ${args.run.map(shellWord).join(' ')}`,
    target: null,
  }),

  async apply(context) {
    const { run } = context.args;
    const code = await runProgram(context, run, context);
    if (code !== 0)
      throw new InputError(
        `${run[0]} exited ${code}.${context.keepOutput ? '' : ' Its output is not kept, since the step does not say `showOutput: true`.'}`,
      );
  },

  async verify(context) {
    const { verify } = context.args;
    return verify ? commandProof(context, verify) : { status: 'none', detail: 'The step has no `verify`.' };
  },

  traceAttempt({ pid, host, workerPid }) {
    if (pid === null) return 'never-began';
    // A worker that only missed a heartbeat will still record how the command ended.
    if (host !== hostname() || (workerPid !== process.pid && isAlive(workerPid))) return 'may-be-running';
    return signalGroup(pid, 0) ? 'orphaned' : 'over';
  },
});

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
