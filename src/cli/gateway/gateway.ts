import { notOneOf, parseOrThrow } from '../../config/problems.ts';
import { loadProject } from '../../config/project.ts';
import { GATEWAY_PORT, McpKeyPlace } from '../../config/upstreams.ts';
import { InputError } from '../../errors.ts';
import { TOKEN_VARIABLE } from '../../gateway/access.ts';
import { Calls } from '../../gateway/calls.ts';
import { startGateway } from '../../gateway/gateway.ts';
import { serveStdio } from '../../gateway/mcp/stdio.ts';
import { joinReplayOnPath } from '../../gateway/replay.ts';
import { serverInEnvironment } from '../../guard/server.ts';
import { declared } from '../../names.ts';
import { portOf } from '../flags.ts';
import { exitWhenFlushed, interrupted } from '../interrupt.ts';
import { columns, type JsonFlag, print, tell } from '../output.ts';

interface GatewayFlags extends JsonFlag {
  host?: string;
  port?: string;
  workId?: string;
  idempotencyKey?: string;
}

export async function gateway(agent: string, command: string[], flags: GatewayFlags): Promise<void> {
  const isStdio = command.length > 0;
  if (isStdio && (flags.host ?? flags.port) !== undefined)
    throw new InputError('With a command, the gateway speaks over stdio, and takes no --host or --port.');
  if (!isStdio && flags.idempotencyKey !== undefined)
    throw new InputError(
      '--idempotency-key is for a command. For an upstream, set `idempotency.key` in firebreak.yaml.',
    );
  joinReplayOnPath();
  const project = loadProject();
  const { agents } = project.config;
  const { upstreams } = declared(agents, agent) ?? {};
  if (!upstreams)
    throw new InputError(
      `The command ${notOneOf('agent', agent, Object.keys(agents))} Start it in the folder of firebreak.yaml, or name that in FIREBREAK_PROJECT.`,
    );
  if (!isStdio && Object.keys(upstreams).length === 0)
    throw new InputError(
      `${agent} has no upstream. Declare one under agents.${agent}.upstreams in firebreak.yaml.`,
    );
  if (!Calls.isReplay() && !serverInEnvironment())
    tell('FIREBREAK_URL is not set, so calls are recorded to a file, and no halt can reach this gateway.');

  const guarding = { agent, project, workId: flags.workId || undefined, onWarning: tell };
  const stopping = interrupted();
  if (isStdio) {
    const keyPlace = parseOrThrow(McpKeyPlace.optional(), flags.idempotencyKey, '--idempotency-key');
    const streams = { input: process.stdin, output: process.stdout };
    process.exitCode = await serveStdio({ ...guarding, ...streams, command, keyPlace, stopping });
  } else {
    const { host = '127.0.0.1', port = String(GATEWAY_PORT) } = flags;
    const token = process.env[TOKEN_VARIABLE]?.trim() || undefined;
    const running = await startGateway({ ...guarding, upstreams, host, port: portOf(port), token });
    const { url } = running;
    const addresses = Object.keys(upstreams).map((name) => [name, `${url}/${name}`]);
    print(flags, { url, upstreams: Object.fromEntries(addresses) }, () => [
      `The gateway of ${agent} is ready at ${url}`,
      ...columns(addresses, '  '),
    ]);
    await stopping;
    await running.close();
  }
  exitWhenFlushed();
}
