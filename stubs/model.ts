import { z } from 'zod';
import { jsonOrText } from '../src/policy/json.ts';
import { isRecord } from '../src/policy/projection.ts';
import { json, type Stub } from './stub.ts';

/** What a model has seen so far, whatever the wire format. */
export interface Conversation {
  system: string;
  user: string;
  results: { tool: string; value: unknown; failed: boolean }[];
}

export type Decision = { call: string; args: Record<string, unknown> } | { say: string };

/** A model keeps no state: its next move follows from the conversation alone. */
export type Decide = (conversation: Conversation) => Decision;

const MAX_TRIES = 3;

/** Makes these decisions in order. After a tool's error it tries that call again, and in the end gives up. */
export function scripted(script: readonly Decision[]): Decide {
  return ({ results }) => {
    const failuresInARow = results.length - 1 - results.findLastIndex(({ failed }) => !failed);
    if (failuresInARow >= MAX_TRIES) return { say: 'I could not finish this.' };
    return script[results.filter(({ failed }) => !failed).length] ?? { say: 'Done.' };
  };
}

const ChatRequest = z.object({
  model: z.string(),
  messages: z.array(
    z.object({
      role: z.string(),
      content: z.string().nullish(),
      tool_call_id: z.string().optional(),
      tool_calls: z.array(z.object({ id: z.string(), function: z.object({ name: z.string() }) })).optional(),
    }),
  ),
});

/** OpenAI's Chat Completions. Point the client's base URL at the stub. */
export function model(decide: Decide): Stub {
  return {
    routes: {
      'POST /chat/completions': {
        effect: 'read',
        respond({ body }) {
          const request = ChatRequest.safeParse(body);
          if (!request.success)
            return json({ error: { message: 'This is not a chat completion request.' } }, 400);
          const conversation = conversationOf(request.data.messages);
          const turn = conversation.results.length + 1;
          return json({
            id: `chatcmpl-${turn}`,
            object: 'chat.completion',
            created: 0,
            model: request.data.model,
            choices: [{ index: 0, ...choiceOf(decide(conversation), `call_${turn}`) }],
          });
        },
      },
    },
  };
}

function conversationOf(messages: z.infer<typeof ChatRequest>['messages']): Conversation {
  const textOf = (role: string): string => messages.find((message) => message.role === role)?.content ?? '';
  const calls = messages.flatMap((message) => message.tool_calls ?? []);
  const results = messages
    .filter(({ role }) => role === 'tool')
    .map(({ tool_call_id, content }) => {
      const value = jsonOrText(content);
      const failed = isRecord(value) ? 'error' in value : /^error/i.test(content ?? '');
      return { tool: calls.findLast(({ id }) => id === tool_call_id)?.function.name ?? '', value, failed };
    });
  return { system: textOf('system'), user: textOf('user'), results };
}

function choiceOf(decision: Decision, id: string): object {
  if ('say' in decision)
    return { finish_reason: 'stop', message: { role: 'assistant', content: decision.say } };
  const call = {
    id,
    type: 'function',
    function: { name: decision.call, arguments: JSON.stringify(decision.args) },
  };
  return { finish_reason: 'tool_calls', message: { role: 'assistant', content: null, tool_calls: [call] } };
}
