import type { Exit } from '../../pods/child.ts';
import type { CommandAgent } from '../command-agent.ts';
import type { PodEnding } from '../pod.ts';

/** What a pod is being waited for to do. */
export type Phase = 'running' | 'port-taken' | 'opening-port' | 'greeting' | 'answering' | 'settling';

interface Stall extends Pick<CommandAgent, 'ready'> {
  /** The time that ran out, or the exit that came first. */
  until: string | Exit;
  openPorts?: number[];
}

const SHOW_OUTPUT = '--show-output shows what it prints';

/** The ending of a pod that got no further than a phase, with the next step. */
export function stallIn(phase: Phase, { ready, until, openPorts = [] }: Stall): PodEnding {
  const stalled = (how: string, next: string): PodEnding => ({ kind: 'stalled', how, next });
  const ended =
    typeof until === 'string' ? undefined : until.kind === 'exited' ? `exited ${until.code}` : 'was killed';
  const within = typeof until === 'string' ? `within ${until}` : '';
  switch (phase) {
    case 'running':
      return { kind: 'timed-out' };
    case 'port-taken':
      return stalled(
        `could not be started, since port ${ready?.port} is in use,`,
        "Pods share this machine's ports when they have no network of their own: free the port, and leave out `second-replica`, or run sealed on Linux.",
      );
    case 'opening-port':
      if (ended) return stalled(`${ended} before it opened port ${ready?.port}`, `${SHOW_OUTPUT}.`);
      return stalled(
        `did not open port ${ready?.port} ${within}`,
        openPorts.length > 0
          ? `It listens on ${openPorts.join(' and ')}: check \`agent.ready.port\`.`
          : `Check \`agent.ready.port\`, or raise \`agent.timeout\`: ${SHOW_OUTPUT}.`,
      );
    case 'greeting':
      return stalled(
        ended ? `${ended} before it answered as an MCP server` : `did not answer as an MCP server ${within}`,
        `A job with a \`tool\` needs a command that speaks MCP on its standard input and output: ${SHOW_OUTPUT}.`,
      );
    case 'answering':
      return stalled(
        `did not answer its job ${within}`,
        'Give its calls a timeout, or raise `agent.timeout`.',
      );
    case 'settling':
      return stalled(
        `answered its job, and did not settle ${within}`,
        'A job is done once no call has come for `agent.settle`. If the agent polls, set that below its interval, or use a `job.command` that waits for the work. Otherwise raise `agent.timeout`.',
      );
  }
}
