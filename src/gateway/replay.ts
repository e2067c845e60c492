// How a replay puts a gateway that answers from the recording where the agent expects its own.
import { basename, delimiter, dirname, join } from 'node:path';
import type { AgentConfig } from '../config/agents.ts';
import { InputError } from '../errors.ts';
import { REPLAY_VARIABLE, type ReplayPlan } from '../guard/replay/session.ts';
import { besideGateway } from './sidecar.ts';

const MARK = 'firebreak-replay';
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

/** The command that replays a recording. If a gateway made that, the agent's own runs beside one. */
export function replayingCommand(
  plan: ReplayPlan,
  agent: string,
  upstreams: AgentConfig['upstreams'],
  command: string[],
): string[] {
  if (!plan.recording.some(({ proxied }) => proxied)) return command;
  if (plan.liveReads || plan.liveModel)
    throw new InputError(
      'A gateway recorded this trace, and it calls nothing live in a replay. Replay it as it is.',
    );
  return besideGateway({ agent, upstreams }, command);
}

/** Whether the agent was sent on to an address, which a recording does not keep. */
export function hasRedirect({ recording }: ReplayPlan): boolean {
  return recording.some(({ proxied, http_status }) => proxied && REDIRECTS.has(http_status ?? 0));
}

/**
 * An MCP client starts its servers with few of its own variables, and a gateway that missed the replay would call
 * the real server. Every client passes PATH on, so that names the replay too.
 */
export function pathNamingReplay(): string {
  return [process.env.PATH, join(process.env[REPLAY_VARIABLE] ?? '', MARK)].join(delimiter);
}

/** Makes this process part of the replay that its PATH names, if it names one. */
export function joinReplayOnPath(): void {
  const mark = process.env.PATH?.split(delimiter).find((entry) => basename(entry) === MARK);
  if (mark) process.env[REPLAY_VARIABLE] ??= dirname(mark);
}
