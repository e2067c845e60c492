import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { createGuard } from 'firebreak/guard';
import { z } from 'zod';
import { refund } from './shop.ts';

const guard = createGuard({ agent: 'mcp-server' });
const tools = guard.tools({ refund });
const server = new McpServer({ name: 'shop', version: '1.0.0' });
const inputSchema = { order_id: z.string(), reason: z.string() };

server.registerTool('refund', { inputSchema }, async (args, { _meta }) => {
  const workId = z.string().optional().parse(_meta?.work_id);
  const result = await guard.run({ input: args, workId }, tools.refund);
  return { content: [{ type: 'text', text: JSON.stringify(result) }] };
});

process.stdin.on('end', () => void guard.close());
await server.connect(new StdioServerTransport());
