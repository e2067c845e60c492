// The providers' HTTP APIs: which format a path speaks, and a whole response in it.
import { valueAt } from '../data.ts';
import { openaiChat } from './openai-chat.ts';
import type { Chunk, RecordedDecision } from './wire.ts';
import { type ApiWire, buildAnswer, buildStream } from './wires.ts';

const ENDPOINTS: [RegExp, ApiWire][] = [
  [/\/chat\/completions(\?|$)/, 'openai-chat'],
  [/\/responses(\?|$)/, 'openai-responses'],
  [/\/v1\/messages(\?|$)/, 'anthropic'],
];

export function wireAt(url: string): ApiWire | undefined {
  return ENDPOINTS.find(([path]) => path.test(url))?.[1];
}

/** A recorded decision as the answer to this request's body, streamed if that asks for it. */
export function responseTo(request: unknown, wire: ApiWire, decision: RecordedDecision): Response {
  if (valueAt(request, 'stream') !== true) return Response.json(buildAnswer(wire, decision));
  const data = (chunk: Chunk): string => `data: ${JSON.stringify(chunk)}\n\n`;
  const hasUsage = valueAt(request, 'stream_options.include_usage') === true;
  const events =
    wire === 'openai-chat'
      ? [
          ...openaiChat.buildStream(decision, { id: 'replay', tokens: 0 }, hasUsage).map(data),
          'data: [DONE]\n\n',
        ]
      : buildStream(wire, decision).map((chunk) => `event: ${String(chunk.type)}\n${data(chunk)}`);
  return new Response(events.join(''), { headers: { 'content-type': 'text/event-stream' } });
}
