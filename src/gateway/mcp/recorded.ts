// The MCP server of a replay. The real one is never started or called.
import { isRecord, valueAt } from '../../data.ts';
import type { Played } from '../calls.ts';
import { GatewayError } from '../errors.ts';
import {
  errorAnswer,
  failureAnswer,
  type GuardedRequest,
  type Message,
  METHOD_NOT_FOUND,
  resultAnswer,
} from './messages.ts';

const SERVER = { name: 'firebreak-replay', version: '1' };
const CAPABILITIES = { tools: {} };
const UNCACHED = { ttlMs: 0, cacheScope: 'private' };

export function recordedAnswer(request: GuardedRequest, { event, value }: Played): Message {
  if (value === undefined)
    return failureAnswer(
      request,
      new GatewayError(502, event.code, `The recorded call ended as "${event.code}".`),
    );
  if (request.tool === undefined)
    return resultAnswer(request.id, { contents: [], messages: [], ...UNCACHED });
  return resultAnswer(request.id, {
    content: [{ type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value) }],
    ...(isRecord(value) && { structuredContent: value }),
    ...(event.code !== 'ok' && { isError: true }),
  });
}

/** Answers what is not recorded, such as the handshake. A notification gets no answer. */
export function unrecordedAnswer(message: unknown, tools: readonly string[]): Message | undefined {
  if (!isRecord(message) || message.id === undefined || typeof message.method !== 'string') return undefined;
  const answer = (result: Message): Message => resultAnswer(message.id, result);
  switch (message.method) {
    case 'initialize':
      return answer({
        protocolVersion: valueAt(message, 'params.protocolVersion'),
        capabilities: CAPABILITIES,
        serverInfo: SERVER,
      });
    case 'server/discover':
      return answer({
        supportedVersions: ['2026-07-28'],
        capabilities: CAPABILITIES,
        serverInfo: SERVER,
        ...UNCACHED,
      });
    case 'tools/list':
      return answer({ tools: tools.map((name) => ({ name, inputSchema: { type: 'object' } })), ...UNCACHED });
    case 'ping':
      return { jsonrpc: '2.0', id: message.id, result: {} };
    default:
      return errorAnswer(message.id, METHOD_NOT_FOUND, 'A replay answers only calls to tools.');
  }
}
