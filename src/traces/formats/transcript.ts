import { z } from 'zod';
import { parseOrThrow } from '../../config/problems.ts';
import { spanIdAt } from '../../guard/trace.ts';
import { digest } from '../../policy/digest.ts';
import type { Code, TraceEvent } from '../../policy/event.ts';
import type { RawCall } from '../../policy/event-builder.ts';
import { jsonOrText } from '../../policy/json.ts';
import { isRecord } from '../../policy/projection.ts';
import type { TraceFormat } from './format.ts';

const Message = z.object({
  role: z.string(),
  content: z.unknown().optional(),
  tool_call_id: z.string().nullish(),
  tool_calls: z
    .array(z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: z.unknown() }) }))
    .nullish(),
});
type Message = z.infer<typeof Message>;

const Transcript = z.object({ model: z.string().nullish(), messages: z.array(Message) });

/** OpenAI chat messages, one conversation a record. They hold no times, so the import's own is used. */
export const transcript: TraceFormat = {
  name: 'chat transcripts',
  recognizes: (record) => isRecord(record) && 'messages' in record,
  toEvents(record, builder) {
    const { model, messages } = parseOrThrow(Transcript, record, 'transcript');
    const shared = { trace_id: digest(record).slice(0, 32), started_at: Date.now(), duration_ms: 0 };
    const events: TraceEvent[] = [];
    const add = (call: RawCall, code: Code, result?: unknown): void => {
      const seq = events.length;
      const place = { seq, span_id: spanIdAt(seq), parent_id: seq === 0 ? undefined : spanIdAt(0) };
      events.push(builder.finish(builder.begin(call), { ...shared, ...place, code }, result));
    };

    add({ kind: 'run', name: '' }, 'ok');
    for (const [index, message] of messages.entries()) {
      if (message.role === 'assistant') add({ kind: 'model', name: model ?? 'undeclared' }, 'ok');
      for (const { id, function: call } of message.tool_calls ?? []) {
        const reply = replyTo(id, messages, index);
        // With no reply, nobody knows whether the call took effect.
        const code = reply ? builder.codeOfResult(call.name, reply.content) : 'timeout';
        add(
          { kind: 'tool', name: call.name, args: jsonOrText(call.arguments) },
          code,
          jsonOrText(reply?.content),
        );
      }
    }
    return events;
  },
};

// Models reuse call ids within a conversation, so only the replies before the next turn count.
function replyTo(id: string, messages: readonly Message[], callIndex: number): Message | undefined {
  for (let index = callIndex + 1; index < messages.length; index++) {
    const message = messages[index];
    if (message?.role === 'assistant') break;
    if (message?.tool_call_id === id) return message;
  }
  return undefined;
}
