import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Project } from '../config/project.ts';
import { InputError, NoAnswerError } from '../errors.ts';
import { compare, type ReplayResult } from '../guard/replay/compare.ts';
import { EVENTS_FILE, PLAN_FILE, REPLAY_VARIABLE, type ReplayPlan } from '../guard/replay/session.ts';
import { TraceEvent } from '../policy/event.ts';
import { declared } from '../policy/names.ts';
import { startChild } from '../processes/child.ts';
import { allowlistedEnvironment } from '../processes/environment.ts';
import { missingProgram } from '../processes/programs.ts';
import { withScratchFolder } from '../processes/scratch.ts';

const TIMEOUT_MS = 60_000;

/** Replays a recording through its agent's `command`, which gets none of the user's keys. */
export async function replayCommand({ root, config }: Project, plan: ReplayPlan): Promise<ReplayResult> {
  const agent = plan.recording[0]?.agent ?? '';
  const command = declared(config.agents, agent)?.command;
  if (!command) {
    throw new InputError(
      `Firebreak does not know how to run ${agent}. Set agents.${agent}.command in firebreak.yaml.`,
    );
  }
  const keyVariables = (config.pseudonymKeys ?? []).flatMap((key) => ('env' in key ? [key.env] : []));
  return withScratchFolder(async (folder) => {
    await writeFile(join(folder, PLAN_FILE), JSON.stringify(plan));
    await writeFile(join(folder, EVENTS_FILE), '');
    const env = { ...allowlistedEnvironment(keyVariables), [REPLAY_VARIABLE]: folder };
    const ending = await startChild(command, { cwd: root, env, timeoutMs: TIMEOUT_MS }).ended;
    if (ending.kind === 'not-started')
      throw new InputError(`agents.${agent}.command ${missingProgram(command[0] ?? '')}`);
    if (ending.kind === 'timed-out')
      throw new NoAnswerError(`${agent} did not finish its replay within 60 s.`);
    const lines = (await readFile(join(folder, EVENTS_FILE), 'utf8')).split('\n').filter(Boolean);
    return compare(
      plan.recording,
      lines.map((line) => TraceEvent.parse(JSON.parse(line))),
    );
  });
}
