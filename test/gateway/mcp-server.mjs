// A shop as an MCP server with sessions, with the tools that the conformance suite calls. Run, it speaks over stdio.
import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { McpServer, ResourceTemplate } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { InMemoryEventStore } from '@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js';
import { z } from 'zod';

const text = (said) => ({ type: 'text', text: typeof said === 'string' ? said : JSON.stringify(said) });
const says = (said) => ({ content: [text(said)] });
const image = { type: 'image', data: 'iVBORw0KGgo=', mimeType: 'image/png' };
const embedded = {
  type: 'resource',
  resource: { uri: 'test://embedded', mimeType: 'text/plain', text: 'Inside.' },
};
const FORM = { type: 'object', properties: { username: { type: 'string' }, email: { type: 'string' } } };

/** @param note Is told of each refund, and of each cancellation. */
function shop(note) {
  const server = new McpServer({ name: 'shop', version: '1' }, { capabilities: { logging: {} } });
  const tool = (name, inputSchema, run, more = {}) =>
    server.registerTool(name, { description: name, inputSchema, ...more }, run);
  tool('lookup', { id: z.string() }, () => says({ days: 3, order: 'o-7' }), {
    annotations: { readOnlyHint: true },
  });
  tool('refund', { order: z.string(), reason: z.string().optional() }, async ({ order }, extra) => {
    note({ order, key: extra._meta?.idempotency_key });
    if (order === 'crash') process.exit(7);
    if (order === 'unknown') return { ...says('No such order.'), isError: true };
    if (order === 'polled') extra.closeSSEStream();
    if (order === 'slow') {
      await new Promise((cancelled) => extra.signal.addEventListener('abort', cancelled));
      note({ cancelled: order });
    }
    return says({ id: 're_1' });
  });

  tool('test_simple_text', {}, () => says('Text.'), { annotations: { readOnlyHint: true } });
  tool('test_image_content', {}, () => ({ content: [image] }));
  tool('test_audio_content', {}, () => ({
    content: [{ type: 'audio', data: 'UklGRg==', mimeType: 'audio/wav' }],
  }));
  tool('test_embedded_resource', {}, () => ({ content: [embedded] }));
  tool('test_multiple_content_types', {}, () => ({ content: [text('Three.'), image, embedded] }));
  tool('test_error_handling', {}, () => ({ ...says('It failed.'), isError: true }));
  const notifying = (method, paramsOf) => async (_args, extra) => {
    for (const progress of [0, 50, 100]) {
      await extra.sendNotification({ method, params: paramsOf(progress, extra) });
      await sleep(20);
    }
    return says('Done.');
  };
  tool(
    'test_tool_with_logging',
    {},
    notifying('notifications/message', (data) => ({ level: 'info', data: `At ${data}.` })),
  );
  tool(
    'test_tool_with_progress',
    {},
    notifying('notifications/progress', (progress, { _meta }) => ({
      progressToken: _meta.progressToken,
      progress,
      total: 100,
    })),
  );
  const ask = async (extra, method, params) =>
    says(await extra.sendRequest({ method, params }, z.looseObject({})));
  tool('test_sampling', { prompt: z.string() }, ({ prompt }, extra) =>
    ask(extra, 'sampling/createMessage', {
      messages: [{ role: 'user', content: text(prompt) }],
      maxTokens: 100,
    }),
  );
  tool('test_elicitation', { message: z.string() }, ({ message }, extra) =>
    ask(extra, 'elicitation/create', { message, requestedSchema: FORM }),
  );

  const resource = (name, uri, content) =>
    server.registerResource(name, uri, { description: name }, ({ href }) => ({
      contents: [{ uri: href, ...content(href) }],
    }));
  resource('text', 'test://static-text', () => ({ mimeType: 'text/plain', text: 'Text.' }));
  resource('binary', 'test://static-binary', () => ({ mimeType: 'image/png', blob: image.data }));
  resource('template', new ResourceTemplate('test://template/{id}/data', {}), (href) => ({ text: href }));
  const prompt = (name, argsSchema, content) =>
    server.registerPrompt(name, { description: name, argsSchema }, (args) => ({
      messages: [{ role: 'user', content: content(args) }],
    }));
  prompt('test_simple_prompt', undefined, () => text('Ask.'));
  prompt('test_prompt_with_arguments', { arg1: z.string(), arg2: z.string() }, text);
  prompt('test_prompt_with_embedded_resource', { resourceUri: z.string() }, () => embedded);
  prompt('test_prompt_with_image', undefined, () => image);
  return server;
}

/** Answers Streamable HTTP, with a session for each client and streams that can be resumed. */
export function shopOverHttp(note) {
  const sessions = new Map();
  return async (request, response) => {
    if (!request.headers.host.startsWith('127.0.0.1:')) return response.writeHead(403).end();
    let transport = sessions.get(request.headers['mcp-session-id']);
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        eventStore: new InMemoryEventStore(),
        retryInterval: 20,
        onsessioninitialized: (id) => sessions.set(id, transport),
      });
      await shop(note).connect(transport);
    }
    return transport.handleRequest(request, response);
  };
}

if (process.argv[1] === import.meta.filename) {
  const note = (entry) =>
    appendFileSync(process.argv[2], `${JSON.stringify({ ...entry, token: process.env.FIREBREAK_TOKEN })}\n`);
  await shop(note).connect(new StdioServerTransport());
}
