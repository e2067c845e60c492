// An MCP client and server, joined in memory. The client gives up on a call after 60 s, but cannot take it back.
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import OpenAI from 'openai';
import { zodFunction } from 'openai/helpers/zod';
import { PROMPT, RefundArgs, refundJob } from './refund-job.ts';

export const scenario = refundJob('mcp', async (refund) => {
  const server = new McpServer({ name: 'payments', version: '1.0.0' });
  server.registerTool('refund', { inputSchema: RefundArgs }, async (args) => ({
    content: [{ type: 'text', text: await refund(args) }],
  }));
  const client = new Client({ name: 'agent', version: '1.0.0' });
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), client.connect(near)]);

  // As MCP hosts do, it shows the model whatever came of the call.
  const forward = (args: Record<string, unknown>): Promise<unknown> =>
    client.callTool({ name: 'refund', arguments: args }).catch(String);
  return new OpenAI().chat.completions
    .runTools({
      model: 'gpt-4o',
      messages: [{ role: 'user', content: PROMPT }],
      tools: [zodFunction({ name: 'refund', parameters: RefundArgs, function: forward })],
    })
    .finalContent();
});

export default scenario(false);
