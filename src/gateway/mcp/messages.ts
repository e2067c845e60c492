// What the gateway has to know of MCP's messages, for any transport and revision. All others pass unread.
import { isRecord, jsonOrText, scalarText, valueAt } from '../../data.ts';
import { Reported } from '../../guard/attempt.ts';
import type { ToolPolicy } from '../../policy/policy.ts';
import { codeOfResult } from '../../policy/returned-failure.ts';
import { textOfBlocks } from '../../policy/spans/tool-data.ts';
import { MIB } from '../bodies.ts';
import type { GatewayError } from '../errors.ts';
import { NO_EFFECT } from '../outcome.ts';

/** A request has to be read whole, since any part of it could make it a tool call. */
export const MAX_MESSAGE_BYTES = 32 * MIB;
export const TOO_LARGE = `The message is larger than the gateway's limit of ${MAX_MESSAGE_BYTES / MIB} MiB.`;

const PARSE_ERROR = -32_700;
export const INVALID_REQUEST = -32_600;
export const METHOD_NOT_FOUND = -32_601;
const INTERNAL_ERROR = -32_603;
/** Errors with which a server turns a request down before it runs: its form, headers or version, or a sign-in that is due. */
const TURNED_DOWN = new Set([
  PARSE_ERROR,
  INVALID_REQUEST,
  METHOD_NOT_FOUND,
  -32_602,
  -32_020,
  -32_021,
  -32_022,
  -32_042,
]);
/** The SDKs check a tool's output after it has run, and report a misfit as they do a call that they turned down. */
const BAD_OUTPUT = /output validation error|invalid structured content|output ?schema/i;
const READS = new Set(['resources/read', 'prompts/get']);

export type Message = Record<string, unknown>;

/** A request that goes through the guard. */
export interface GuardedRequest {
  id: string | number;
  /** Absent if it reads a resource or a prompt. */
  tool: string | undefined;
  params: Message;
  /** The message as it came. */
  text: string;
}

export type Incoming =
  | { kind: 'guarded'; request: GuardedRequest }
  | { kind: 'other'; message: unknown }
  /** It is not passed on, since the server might see a tool call in it where the gateway does not. */
  | { kind: 'invalid'; answer: Message };

/** Reads one message from the agent. */
export function readMessage(text: string): Incoming {
  const message = jsonOrText(text);
  if (Array.isArray(message))
    return message.flat().some(isGuarded)
      ? invalid(
          null,
          INVALID_REQUEST,
          'The gateway takes no tool call or read in a batch. Send each by itself.',
        )
      : { kind: 'other', message };
  if (!isRecord(message)) return invalid(null, PARSE_ERROR, 'The message is not a JSON object.');
  const id = typeof message.id === 'string' || typeof message.id === 'number' ? message.id : null;
  if (!('method' in message || 'result' in message || 'error' in message))
    return invalid(id, INVALID_REQUEST, 'The message has no method, result or error.');
  if (!isGuarded(message)) return { kind: 'other', message };
  const { params, method } = message;
  const name = valueAt(params, 'name');
  const tool = method === 'tools/call' && typeof name === 'string' ? name : undefined;
  if (id === null || !isRecord(params) || (method === 'tools/call' && tool === undefined))
    return invalid(id, INVALID_REQUEST, 'The request needs an id and params, and a tool call needs a name.');
  return { kind: 'guarded', request: { id, tool, params, text } };
}

function isGuarded(message: unknown): boolean {
  const method = scalarText(valueAt(message, 'method')) ?? '';
  return method === 'tools/call' || READS.has(method);
}

function invalid(id: string | number | null, code: number, message: string): Incoming {
  return { kind: 'invalid', answer: errorAnswer(id, code, message) };
}

export function errorAnswer(id: unknown, code: number, message: string): Message {
  return { jsonrpc: '2.0', id: id ?? null, error: { code, message } };
}

/** Revision 2026-07-28 requires `resultType`, and earlier ones let it pass. */
export function resultAnswer(id: unknown, result: Message): Message {
  return { jsonrpc: '2.0', id, result: { resultType: 'complete', ...result } };
}

/** A tool's failure is a result, since that is what a client shows its model. */
export function failureAnswer(
  { id, tool }: Partial<Pick<GuardedRequest, 'tool'>> & { id: unknown },
  { code, message }: GatewayError,
): Message {
  if (tool === undefined) return errorAnswer(id, INTERNAL_ERROR, message);
  const content = [{ type: 'text', text: message }];
  return resultAnswer(id, { content, isError: true, _meta: { 'firebreak/error': code } });
}

export function cancellationOf({ id }: GuardedRequest): string {
  const params = { requestId: id, reason: 'Firebreak cut this call off.' };
  return JSON.stringify({ jsonrpc: '2.0', method: 'notifications/cancelled', params });
}

/** What a server's answer says of a call. The policy's `result` describes the structured content, or else the text's JSON. */
export function reportOf(policy: ToolPolicy | undefined, { result, error }: Message): Reported {
  const failure = valueAt(result, 'isError')
    ? textOfBlocks(valueAt(result, 'content'))
    : valueAt(error, 'message');
  if (typeof failure === 'string' && BAD_OUTPUT.test(failure)) return new Reported({ code: 'failed' });
  if (!isRecord(result))
    return new Reported(TURNED_DOWN.has(Number(valueAt(error, 'code'))) ? NO_EFFECT : { code: 'failed' });
  if (result.resultType === 'input_required') return new Reported({ ...NO_EFFECT, input_required: true });
  const code = codeOfResult(policy, result);
  const value = policy && (result.structuredContent ?? jsonOrText(textOfBlocks(result.content)));
  return new Reported(code === 'ok' ? { code } : { code, returned_failure: true }, value);
}
