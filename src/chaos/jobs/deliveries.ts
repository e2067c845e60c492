// The ways to hand a job to a running agent. Each gives the ending that the agent's answer amounts to.
import { request as httpRequest } from 'node:http';
import type { Socket } from 'node:net';
import { mapText } from '../../data.ts';
import { expand } from '../../template.ts';
import type { Job } from '../command-agent.ts';
import type { PodEnding, PodEnvironment } from '../pod.ts';
import type { McpClient } from './mcp-client.ts';

/** How long a service that was sent a request must make no call before its job counts as done. */
export const DEFAULT_SETTLE_MS = 1000;

const SUCCESS: PodEnding = { kind: 'exited', code: 0 };

/** Sends an HTTP request. A body that is text goes as it is, and any other as JSON. */
export function deliverRequest(
  { request, body, headers }: Extract<Job, { request: string }>,
  socket: Socket,
  env: PodEnvironment,
): Promise<PodEnding> {
  const [method, path = ''] = request.split(' ');
  const filled = mapText(body, (text) => expand(text, env));
  const isJson = body !== undefined && typeof filled !== 'string';
  const given = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), expand(value, env)]);
  const text = typeof filled === 'string' ? filled : JSON.stringify(filled);
  return new Promise((resolve) => {
    const end = (ending: PodEnding): void => {
      resolve(ending);
      // A reset leaves no connection in TIME_WAIT on the agent's port. One that is already closing cannot be reset.
      if (socket.writable) socket.resetAndDestroy();
      else socket.destroy();
    };
    const hungUp = (): void =>
      end({ kind: 'gave-up', how: 'closes the connection without answering its job' });
    const options = {
      method,
      path: expand(path, env),
      createConnection: () => socket,
      headers: {
        host: `localhost:${socket.remotePort}`,
        connection: 'keep-alive',
        ...(isJson && { 'content-type': 'application/json' }),
        ...(text !== undefined && { 'content-length': Buffer.byteLength(text) }),
        ...Object.fromEntries(given),
      },
    };
    httpRequest(options, (response) => {
      const { statusCode: status = 0 } = response;
      const ending =
        status < 300 ? SUCCESS : ({ kind: 'gave-up', how: `answers its job with ${status}` } as const);
      response
        .on('error', hungUp)
        .on('end', () => end(ending))
        .resume();
    })
      .on('error', hungUp)
      .end(text);
  });
}

export async function deliverToolCall(
  { tool, args }: Extract<Job, { tool: string }>,
  client: McpClient,
  env: PodEnvironment,
): Promise<PodEnding> {
  const { result, error } = await client.request('tools/call', {
    name: tool,
    arguments: mapText(args, (text) => expand(text, env)),
  });
  if (!result)
    return { kind: 'gave-up', how: `answers ${tool} with the error ${error?.code ?? 'of no code'}` };
  if (result.resultType === 'input_required')
    return { kind: 'gave-up', how: `answers ${tool} with a question, which nobody is there to answer,` };
  return result.isError ? { kind: 'gave-up', how: `answers ${tool} with isError` } : SUCCESS;
}
