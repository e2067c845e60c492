import { type Guard, RefusedError } from 'firebreak/guard';
import OpenAI from 'openai';
import { z } from 'zod';
import { guardedTools, PARAMETERS } from './tools.ts';

const MODEL = 'gpt-4o';
const MAX_TURNS = 12;

export const Ticket = z.object({ id: z.string(), customer_id: z.string(), order_id: z.string() });
export type Ticket = z.infer<typeof Ticket>;

export const Prompt = z.object({ version: z.coerce.string(), prompt: z.string() });
export type Prompt = z.infer<typeof Prompt>;

const TOOLS = Object.entries(PARAMETERS).map(([name, parameters]): OpenAI.ChatCompletionTool => ({
  type: 'function',
  function: { name, parameters: z.toJSONSchema(parameters) },
}));

/** A support agent: the model calls tools until it has an answer. It gives whether the ticket was resolved. */
export function supportAgent(guard: Guard): (ticket: Ticket, prompt: Prompt) => Promise<boolean> {
  const openai = new OpenAI();
  const tools = guardedTools(guard);

  /** A tool's error goes back to the model, which may try again. A halt ends the run. */
  async function resultOf({ name, arguments: args }: { name: string; arguments: string }): Promise<unknown> {
    try {
      return (await tools[name]?.(JSON.parse(args))) ?? { error: 'There is no such tool.' };
    } catch (error) {
      if (error instanceof RefusedError) throw error;
      return { error: 'The tool failed.' };
    }
  }

  async function converse(ticket: Ticket, system: string): Promise<{ resolved: boolean }> {
    const messages: OpenAI.ChatCompletionMessageParam[] = [
      { role: 'system', content: system },
      { role: 'user', content: JSON.stringify(ticket) },
    ];
    for (let turn = 0; turn < MAX_TURNS; turn++) {
      const { choices } = await guard.model(MODEL, ({ signal }) =>
        openai.chat.completions.create({ model: MODEL, messages, tools: TOOLS }, { signal }),
      );
      const message = choices[0]?.message;
      if (!message?.tool_calls?.length) return { resolved: message?.content === 'Done.' };
      messages.push(message);
      for (const made of message.tool_calls.filter((one) => one.type === 'function')) {
        const content = JSON.stringify(await resultOf(made.function));
        messages.push({ role: 'tool', tool_call_id: made.id, content });
      }
    }
    return { resolved: false };
  }

  return async (ticket, { version, prompt }) => {
    const job = { input: ticket, workId: ticket.id, promptVersion: version };
    return (await guard.run(job, (input) => converse(input, prompt))).resolved;
  };
}
