// The Vercel AI SDK's agent loop, on the Responses API. A tool's error goes back to the model, which tries again.
import { createOpenAI } from '@ai-sdk/openai';
import { tool, ToolLoopAgent } from 'ai';
import { PROMPT, RefundArgs, refundJob } from './refund-job.ts';

export const scenario = refundJob('vercel-ai', async (refund) => {
  const agent = new ToolLoopAgent({
    model: createOpenAI()('gpt-4o'),
    tools: { refund: tool({ inputSchema: RefundArgs, execute: refund }) },
  });
  return (await agent.generate({ prompt: PROMPT })).text;
});

export default scenario(false);
