// The `openai` client's own tool runner. A tool's error ends the run, so nothing is repeated until the job is.
import OpenAI from 'openai';
import { zodFunction } from 'openai/helpers/zod';
import { PROMPT, RefundArgs, refundJob } from './refund-job.ts';

export const scenario = refundJob('openai', (refund) =>
  new OpenAI().chat.completions
    .runTools({
      model: 'gpt-4o',
      messages: [{ role: 'user', content: PROMPT }],
      tools: [zodFunction({ name: 'refund', parameters: RefundArgs, function: refund })],
    })
    .finalContent(),
);

export default scenario(false);
