import { z } from 'zod';
import { isRecord, jsonOrText } from '../src/data.ts';
import { InputError } from '../src/errors.ts';
import { declared } from '../src/names.ts';
import { inert } from '../src/wording.ts';
import { type AnyStub, json, type Reply, type Route, type Stub, type StubRequest } from './stub.ts';

/** Newest first. The first has no `initialize` and no sessions. */
const REVISIONS = ['2026-07-28', '2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'];
const SERVER = { name: 'firebreak-stub', version: '1' };
const CAPABILITIES = { tools: {} };
const NOT_CACHED = { ttlMs: 0, cacheScope: 'private' };

/** What a server without them answers to clients that ask anyway. */
const EMPTY_RESULTS: Record<string, object> = {
  ping: {},
  'logging/setLevel': {},
  'prompts/list': { prompts: [], ...NOT_CACHED },
  'resources/list': { resources: [], ...NOT_CACHED },
  'resources/templates/list': { resourceTemplates: [], ...NOT_CACHED },
};

const Message = z.looseObject({
  jsonrpc: z.literal('2.0'),
  id: z.union([z.string(), z.number()]).optional(),
  method: z.string().optional(),
  params: z
    .looseObject({ name: z.string().optional(), arguments: z.record(z.string(), z.unknown()).nullish() })
    .default({}),
});
type Id = z.infer<typeof Message>['id'];

/** A tool as `tools/list` shows it. */
export interface ToolListing {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  annotations: { readOnlyHint: boolean; idempotentHint: boolean };
}

/**
 * An MCP server over Streamable HTTP, at any path. Each tool is a route whose body is the tool's arguments.
 * @param tools Keyed by the tool's name. A reply of 400 or more becomes a result with `isError`.
 */
export function mcp(tools: Record<string, Route[]>, listings: ToolListing[]): AnyStub {
  const read = (resultOf: (params: unknown) => object): Route => ({
    effect: 'read',
    respond: ({ body }) => json(resultOf(body)),
  });
  const openings = {
    'server/discover': read(() => ({
      supportedVersions: REVISIONS,
      capabilities: CAPABILITIES,
      _meta: { 'io.modelcontextprotocol/serverInfo': SERVER },
      ...NOT_CACHED,
    })),
    initialize: read((params) => ({
      protocolVersion:
        REVISIONS.slice(1).find((one) => isRecord(params) && one === params.protocolVersion) ?? REVISIONS[1],
      capabilities: CAPABILITIES,
      serverInfo: SERVER,
    })),
    'tools/list': read(() => ({ tools: listings, ...NOT_CACHED })),
  };

  const answer = (request: StubRequest): Reply | undefined => {
    // The server has nothing to push, so it offers no stream. DELETE ends a session.
    if (request.method !== 'POST')
      return {
        status: request.method === 'DELETE' ? 200 : 405,
        headers: { allow: 'POST, DELETE' },
        text: '',
      };
    const message = messageIn(request);
    if (!message) return failure(undefined, -32_600, 'Send one JSON-RPC message.', 400);
    const { id, method } = message;
    if (id === undefined || method === undefined) return { status: 202, headers: {}, text: '' };
    if (method === 'tools/call' || Object.hasOwn(openings, method)) return undefined;
    const empty = declared(EMPTY_RESULTS, method);
    return empty ? result(id, empty) : failure(id, -32_601, 'Method not found.', 200);
  };

  const translate: Stub['translate'] = (request) => {
    const { id, method = '', params = {} } = messageIn(request) ?? {};
    if (method !== 'tools/call') {
      const session = method === 'initialize' ? { 'mcp-session-id': 'firebreak-session' } : undefined;
      return {
        request: callTo(method, params, request),
        back: ({ text }) => result(id, jsonOrText(text), session),
      };
    }
    const { name = '' } = params;
    if (!declared(tools, name)) throw unknownTool(name);
    return {
      request: callTo(name, params.arguments ?? {}, request),
      back: (reply) => result(id, toolResult(reply)),
    };
  };

  const routes = Object.entries(tools).map(([name, cases]) => [name, cases.map(failingAsError)]);
  return { routes: { ...openings, ...Object.fromEntries(routes) }, answer, translate };
}

/** The JSON-RPC message that a request holds, if any. */
export function messageIn({ text }: StubRequest): z.infer<typeof Message> | undefined {
  return Message.safeParse(jsonOrText(text)).data;
}

function failingAsError(route: Route): Route {
  const { softError = 'The tool failed.' } = route;
  return {
    ...route,
    softError: (call) => ({
      ...(typeof softError === 'function' ? softError(call) : json(softError)),
      status: 500,
    }),
  };
}

function callTo(route: string, body: object, { headers }: StubRequest): StubRequest {
  return {
    method: route,
    target: '',
    headers: { ...headers, 'content-type': 'application/json' },
    text: JSON.stringify(body),
  };
}

function toolResult({ status, text }: Reply): object {
  const data = jsonOrText(text);
  return {
    content: [{ type: 'text', text: typeof data === 'string' ? data : text }],
    ...(status >= 400 ? { isError: true } : isRecord(data) && { structuredContent: data }),
  };
}

/** Earlier revisions ignore `resultType`, so one shape serves all. */
function result(id: Id, fields: unknown, headers?: Record<string, string>): Reply {
  return json(
    { jsonrpc: '2.0', id, result: { resultType: 'complete', ...(isRecord(fields) && fields) } },
    200,
    headers,
  );
}

function failure(id: Id, code: number, message: string, status: number): Reply {
  return json({ jsonrpc: '2.0', id: id ?? null, error: { code, message } }, status);
}

function unknownTool(name: string): InputError {
  return new InputError(
    `The agent called an MCP tool that has no stub. Add this to the service's tools:\n  ${inert(name).slice(0, 128)}: { reply: {} }`,
  );
}
