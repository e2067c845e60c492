// An MCP server with one tool: over stdio, or with a port as its argument, over Streamable HTTP.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { z } from 'zod';

function shop(): McpServer {
  const server = new McpServer({ name: 'shop', version: '1' });
  server.registerTool(
    'refund',
    { inputSchema: { order: z.string(), note: z.string() } },
    ({ order, note }) => ({
      content: [{ type: 'text', text: JSON.stringify({ id: order, note }) }],
    }),
  );
  return server;
}

const port = Number(process.argv[2]);
if (port) {
  const sessions = new Map<unknown, StreamableHTTPServerTransport>();
  const open = async (): Promise<StreamableHTTPServerTransport> => {
    const id = randomUUID();
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => id });
    sessions.set(id, transport);
    await shop().connect(transport);
    return transport;
  };
  createServer((request, response) => {
    void Promise.resolve(sessions.get(request.headers['mcp-session-id']) ?? open()).then((transport) =>
      transport.handleRequest(request, response),
    );
  }).listen(port, '127.0.0.1');
} else await shop().connect(new StdioServerTransport());
