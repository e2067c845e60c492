import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { z } from 'zod';
import type { BlockedHost } from '../chaos/network/blocked.ts';
import type { Forward } from '../chaos/network/forwards.ts';
import { startSealed } from '../chaos/network/sealed-command.ts';
import { isolationOf } from '../chaos/command-file.ts';
import type { Project } from '../config/project.ts';
import { InputError, NoAnswerError } from '../errors.ts';
import { hasRedirect, replayingCommand } from '../gateway/replay.ts';
import { compare, type ReplayResult } from '../guard/replay/compare.ts';
import { LiveRead } from '../guard/replay/live-reads.ts';
import { recordingOf } from '../guard/replay/recording.ts';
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
import type { Exit } from '../pods/child.ts';
import { allowlistedEnvironment } from '../pods/environment.ts';
import { findProgram, missingProgram } from '../pods/programs.ts';
import type { Launch } from '../pods/sandbox/sandbox.ts';
import { Sandboxes } from '../pods/sandbox/sandboxes.ts';
import { inert } from '../wording.ts';

const TIMEOUT_MS = 60_000;

/** What a replayed command gets beside its plan. */
export interface ReplayExtras {
  env?: Record<string, string>;
  /** Servers of Firebreak's own that it may reach, such as the relay to a live model. */
  forwards?: Forward[];
}

/**
 * Replays a recording through its agent's `command`. Unless the plan asks for live reads, the command
 * gets none of the user's keys, and no network.
 */
export async function replayCommand(
  { root, config }: Project,
  plan: ReplayPlan,
  { env: extraEnv, forwards }: ReplayExtras = {},
): Promise<ReplayResult> {
  const agent = plan.recording[0]?.agent ?? UNDECLARED;
  const {
    command,
    liveReadEnv = [],
    isolation = 'auto',
    upstreams = {},
  } = declared(config.agents, agent) ?? {};
  if (!command) {
    throw new InputError(
      agent === UNDECLARED || PSEUDONYM.test(agent)
        ? 'The trace belongs to no declared agent. Name the one to run with `--agent NAME`.'
        : `Firebreak does not know how to run ${agent}. Set agents.${agent}.command in firebreak.yaml.`,
    );
  }
  const [program = ''] = command;
  if (!findProgram(program, root)) throw new InputError(`agents.${agent}.command ${missingProgram(program)}`);
  const argv = replayingCommand(plan, agent, upstreams, command);
  const keyVariables = (config.pseudonymKeys ?? []).flatMap((key) => ('env' in key ? [key.env] : []));
  const passed = allowlistedEnvironment([...keyVariables, ...(plan.liveReads ? liveReadEnv : [])]);

  const sandboxes = await Sandboxes.open({
    isolation: plan.liveReads ? 'none' : isolationOf(root, { isolation, services: {} }),
    settingIn: `under agents.${agent} in firebreak.yaml`,
  });
  try {
    const folder = await mkdtemp(join(sandboxes.folder, 'replay-'));
    await writeFile(join(folder, PLAN_FILE), JSON.stringify({ ...plan, v: 1 }));
    const env = { ...passed, ...extraEnv, [REPLAY_VARIABLE]: folder };
    const { ending, blocked } = await runToEnd(sandboxes, { argv, cwd: root, env }, forwards);
    if (ending.kind === 'timed-out')
      throw new NoAnswerError(`${agent} did not finish its replay within 60 s.`);
    const result = compare(plan, {
      events: await readLines(join(folder, EVENTS_FILE), TraceEvent),
      liveReads: await readLines(join(folder, LIVE_READS_FILE), LiveRead),
      isolation: sandboxes.seal?.name ?? 'none',
    });
    weighEnding(result, plan, ending);
    if (result.divergence && result.refusedWrites.length === 0 && hasRedirect(plan)) {
      result.verdict = 'inconclusive';
      result.obstacles.push(
        'The recording has a redirect, and its address was not kept. Call the final address.',
      );
    }
    if (blocked.length > 0) {
      const hosts = blocked.map(({ host }) => inert(host)).join(', ');
      result.caveats.unshift(`Blocked ${hosts}. A replay answers only the calls that go through the guard.`);
    }
    return result;
  } finally {
    await sandboxes.close();
  }
}

/** A recording with no run has no result to compare, so only the command's ending can show a crash. */
function weighEnding(result: ReplayResult, plan: ReplayPlan, ending: Exit): void {
  const how =
    ending.kind === 'exited' ? `exited with ${ending.code}` : `was ${ending.kind.replace('-', ' ')}`;
  if (result.events.length === 0) {
    result.obstacles.unshift(
      `The agent's command ${how} before any guarded call. It gets no keys in a replay.`,
    );
    return;
  }
  if (recordingOf(plan.recording).run || (ending.kind === 'exited' && ending.code === 0)) return;
  if (recordingOf(result.events).calls.at(-1)?.code === 'ok') {
    result.hasCrashed = true;
    if (result.verdict === 'pass') result.verdict = 'inconclusive';
    result.obstacles.unshift(`The agent's command ${how}, and the recording does not say how it ended then.`);
  } else if (result.verdict === 'pass')
    result.caveats.unshift(`The agent's command ${how}, after a call that failed in the recording too.`);
}

async function runToEnd(
  sandboxes: Sandboxes,
  launch: Launch,
  forwards: Forward[] | undefined,
): Promise<{ ending: Exit; blocked: BlockedHost[] }> {
  const { ended, network } = await startSealed(
    sandboxes,
    { services: [], forwards, holdForMs: 0 },
    () => launch,
  );
  const late = sleep<Exit>(TIMEOUT_MS, { kind: 'timed-out' }, { ref: false });
  return { ending: await Promise.race([ended, late]), blocked: network.sightings.blocked(false) };
}

async function readLines<T>(file: string, schema: z.ZodType<T>): Promise<T[]> {
  const text = await readFile(file, { encoding: 'utf8', flag: 'a+' });
  return text.split('\n').flatMap((line) => (line ? [schema.parse(JSON.parse(line))] : []));
}
