import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { z } from 'zod';
import type { Project } from '../config/project.ts';
import { InputError, NoAnswerError } from '../errors.ts';
import { compare, type ReplayResult } from '../guard/replay/compare.ts';
import { LiveRead } from '../guard/replay/live-reads.ts';
import {
  EVENTS_FILE,
  LIVE_READS_FILE,
  PLAN_FILE,
  REPLAY_VARIABLE,
  type ReplayPlan,
} from '../guard/replay/session.ts';
import { TraceEvent } from '../policy/event.ts';
import { PSEUDONYM } from '../policy/keyring.ts';
import { declared } from '../names.ts';
import { UNDECLARED } from '../policy/lookup.ts';
import { withoutNetwork } from '../pods/bubblewrap.ts';
import { startChild } from '../pods/child.ts';
import { allowlistedEnvironment } from '../pods/environment.ts';
import { findProgram, missingProgram } from '../pods/programs.ts';
import { withScratchFolder } from '../pods/scratch.ts';

const TIMEOUT_MS = 60_000;

/**
 * Replays a recording through its agent's `command`. Unless the plan asks for something live, the command
 * gets none of the user's keys and, where bubblewrap is installed, no network.
 */
export async function replayCommand(
  { root, config }: Project,
  plan: ReplayPlan,
  extraEnv: Record<string, string> = {},
): Promise<ReplayResult> {
  const agent = plan.recording[0]?.agent ?? UNDECLARED;
  const { command, liveReadEnv = [] } = declared(config.agents, agent) ?? {};
  if (!command) {
    throw new InputError(
      agent === UNDECLARED || PSEUDONYM.test(agent)
        ? 'The trace belongs to no declared agent. Name the one to run with `--agent NAME`.'
        : `Firebreak does not know how to run ${agent}. Set agents.${agent}.command in firebreak.yaml.`,
    );
  }
  const [program = ''] = command;
  if (!findProgram(program, root)) throw new InputError(`agents.${agent}.command ${missingProgram(program)}`);
  const isolated = plan.liveReads || plan.liveModel ? undefined : withoutNetwork(command);
  const keyVariables = (config.pseudonymKeys ?? []).flatMap((key) => ('env' in key ? [key.env] : []));
  const passed = allowlistedEnvironment([...keyVariables, ...(plan.liveReads ? liveReadEnv : [])]);

  return withScratchFolder(async (folder) => {
    await writeFile(join(folder, PLAN_FILE), JSON.stringify({ ...plan, v: 1 }));
    const env = { ...passed, ...extraEnv, [REPLAY_VARIABLE]: folder };
    const ending = await startChild(isolated ?? command, { cwd: root, env, timeoutMs: TIMEOUT_MS }).ended;
    if (ending.kind === 'timed-out')
      throw new NoAnswerError(`${agent} did not finish its replay within 60 s.`);
    const result = compare(plan, {
      events: await readLines(join(folder, EVENTS_FILE), TraceEvent),
      liveReads: await readLines(join(folder, LIVE_READS_FILE), LiveRead),
      isolation: isolated ? 'bubblewrap' : 'none',
    });
    if (result.events.length === 0) {
      const how =
        ending.kind === 'exited' ? `exited with ${ending.code}` : `was ${ending.kind.replace('-', ' ')}`;
      result.obstacles.unshift(
        `The agent's command ${how} before any guarded call. It gets no keys in a replay.`,
      );
    }
    return result;
  });
}

async function readLines<T>(file: string, schema: z.ZodType<T>): Promise<T[]> {
  const text = await readFile(file, { encoding: 'utf8', flag: 'a+' });
  return text.split('\n').flatMap((line) => (line ? [schema.parse(JSON.parse(line))] : []));
}
