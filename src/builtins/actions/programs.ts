import { basename, resolve } from 'node:path';
import { InputError, NoAnswerError } from '../../errors.ts';
import { type Exit, startChild } from '../../pods/child.ts';
import { findProgram, missingProgram } from '../../pods/programs.ts';
import { killStrays } from '../../pods/strays.ts';
import type { Observation } from '../../proof.ts';
import { formatDuration } from '../../wording.ts';
import { referencesIn } from '../../template.ts';
import type { ApplyContext, StepContext } from '../../plugin/action.ts';
import { OutputTail } from './output-tail.ts';

// The shell only holds the program back until its pid is stored. A worker that dies before then closes the
// pipe, and the program never starts: so an attempt with no pid is known to have done nothing.
const GATE = ['/bin/sh', '-c', 'read -r go && exec "$@" </dev/null', 'firebreak'];

/** The flags after which a program reads its next argument as code. */
const CODE_FLAGS: [program: RegExp, flag: RegExp][] = [
  [/^(ba|da|z|k)?sh$|^python[\d.]*$/, /^-[a-z]*c$/],
  [/^(node|perl|ruby)$/, /^(-[ep]|--eval)$/],
];

type Context = StepContext<{ cwd?: string | undefined }>;

/** Complaints about a runbook's command, as it is written. */
export function checkCommand(
  key: string,
  argv: string[] | undefined,
  cwd: string | undefined,
  root: string,
): [string, string][] {
  const [program, ...args] = argv ?? [];
  if (program === undefined) return [];
  if (referencesIn(program).length > 0)
    return [[key, 'lets an input choose the program. Name the program itself']];
  if (!findProgram(program, resolve(root, cwd ?? '.'))) return [[key, missingProgram(program)]];
  const flag = CODE_FLAGS.find(([name]) => name.test(basename(program)))?.[1];
  const code = args.find((_arg, index) => flag?.test(args[index - 1] ?? ''));
  return code !== undefined &&
    referencesIn(code).some((reference) => /^(inputs|args|result)\./.test(reference))
    ? [[key, `would run an input as code. Pass it as an argument: [sh, -c, 'echo "$1"', sh, $(inputs.NAME)]`]]
    : [];
}

/** Runs a program to its end. Its output could hold anything, so it is discarded unless the step asks for it. */
export async function runProgram(
  { root, incident, stepId, args, timeoutMs }: Context,
  argv: string[],
  { recordProcess, signal, keepOutput }: Partial<ApplyContext> = {},
): Promise<number> {
  const [program = ''] = argv;
  const cwd = resolve(root, args.cwd ?? '.');
  if (!findProgram(program, cwd)) throw new InputError(`The step ${missingProgram(program)}`);
  const tag = { FIREBREAK_INCIDENT: incident.id, FIREBREAK_STEP: stepId };
  const env = { ...process.env, ...tag };
  const tail = keepOutput && new OutputTail();
  const output = tail?.fd ?? 'ignore';
  const child = startChild([...GATE, ...argv], { cwd, env, timeoutMs, stdio: ['pipe', output, output] });
  // A polite signal would let it go on to its effect.
  const kill = (): void => child.kill();
  if (signal?.aborted) kill();
  else signal?.addEventListener('abort', kill);
  const ended = child.ended.finally(() => {
    signal?.removeEventListener('abort', kill);
    if (tail) keepOutput(tail.take());
  });
  try {
    if (child.pid !== undefined) await recordProcess?.(child.pid);
    child.process.stdin?.write('\n');
  } finally {
    child.process.stdin?.end();
  }
  const exit = await ended;
  // A command that ends by itself may mean to leave a daemon. One that is stopped must not go on through one.
  if (recordProcess && exit.kind !== 'exited') killStrays(tag);
  return exitCodeOf(exit, program, timeoutMs);
}

/** Exit 0 is the proof. */
export async function commandProof(context: Context, argv: string[]): Promise<Observation> {
  const code = await runProgram(context, argv);
  return { status: code === 0 ? 'holds' : 'refuted', detail: `The check "${argv[0]}" exited ${code}.` };
}

function exitCodeOf(ending: Exit, program: string, timeoutMs: number): number {
  switch (ending.kind) {
    case 'exited':
      return ending.code;
    case 'not-started':
      throw new InputError(`${program} could not be started (${ending.reason}).`);
    case 'killed':
      throw new NoAnswerError(`${program} was killed by a signal.`);
    case 'timed-out':
      throw new NoAnswerError(
        `${program} was still running after ${formatDuration(timeoutMs)}, and was stopped.`,
      );
  }
}
