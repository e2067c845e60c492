import { z } from 'zod';
import { InputError } from '../../errors.ts';
import { isRecord, jsonOrText, scalarText } from '../../policy/data.ts';
import { sha256 } from '../../policy/digest.ts';
import type { RawCall } from '../../policy/event-builder.ts';
import { UNDECLARED } from '../../policy/rulebook.ts';
import type { RawSpan } from '../../policy/spans/raw-span.ts';
import { type Found, Micros, parsed, type TraceFormat } from './format.ts';

const FunctionCall = z.object({ name: z.string(), arguments: z.unknown().optional() });
const Message = z.object({
  role: z.string(),
  content: z.unknown().optional(),
  tool_call_id: z.string().nullish(),
  tool_calls: z.array(z.object({ id: z.string().nullish(), function: FunctionCall })).nullish(),
  function_call: FunctionCall.nullish(),
});
type Message = z.infer<typeof Message>;

const Transcript = z.object({
  model: z.string().nullish(),
  work_id: z.unknown().optional(),
  timestamp: Micros.optional().catch(undefined),
  messages: z.array(Message),
});

/** One conversation a record, in OpenAI's or Anthropic's messages. */
export const transcript: TraceFormat = {
  name: 'chat transcripts',
  recognizes: (record) =>
    Array.isArray(record)
      ? isRecord(record[0]) && 'role' in record[0]
      : isRecord(record) && 'messages' in record,
  reader: () => ({ read }),
};

function read(record: unknown): Found[] {
  const conversation = parsed(Transcript, Array.isArray(record) ? { messages: record } : record);
  if (conversation instanceof InputError) return [conversation];
  // Messages hold no times. They are spaced a microsecond apart, which keeps their order.
  const { model, messages, work_id, timestamp = Date.now() * 1000 } = conversation;
  const traceId = idOf(record, messages);
  const workId = scalarText(work_id);
  const spans: RawSpan[] = [];
  const add = (kind: RawCall['kind'], name: string, args?: unknown): RawSpan => {
    const start = timestamp + spans.length;
    const span: RawSpan = {
      traceId,
      spanId: (spans.length + 1).toString(16),
      parentId: spans[0]?.spanId,
      start,
      // A tool call ends with its reply. With none, nobody knows whether it took effect.
      end: kind === 'tool' ? undefined : start,
      call: { kind, name, args, workId },
      failure: undefined,
      result: undefined,
    };
    spans.push(span);
    return span;
  };

  add('run', '');
  const waiting = new Map<unknown, RawSpan[]>();
  for (const message of messages) {
    if (message.role === 'assistant') {
      add('model', model ?? UNDECLARED);
      // Models reuse call ids within a conversation, so only the replies before the next turn count.
      waiting.clear();
    }
    for (const { id, name, args } of callsIn(message)) {
      waiting.set(id, [...(waiting.get(id) ?? []), add('tool', name, args)]);
    }
    for (const { id, content, isError } of repliesIn(message)) {
      const span = waiting.get(id)?.shift();
      if (span)
        Object.assign(span, {
          end: span.start,
          result: textOf(content),
          failure: isError ? 'failed' : undefined,
        });
    }
  }
  return spans;
}

/** The same for a conversation that was saved again with its keys in another order. */
function idOf(record: unknown, messages: Message[]): string {
  const labels = isRecord(record) ? Object.entries(record).filter(([key]) => key !== 'messages') : [];
  return sha256(JSON.stringify([labels.toSorted(([a], [b]) => (a < b ? -1 : 1)), messages])).slice(0, 32);
}

function callsIn({
  tool_calls,
  function_call,
  content,
}: Message): { id: unknown; name: string; args: unknown }[] {
  const calls = tool_calls ?? (function_call ? [{ id: undefined, function: function_call }] : []);
  return [
    ...calls.map(({ id, function: call }) => ({
      id: id ?? undefined,
      name: call.name,
      args: jsonOrText(call.arguments),
    })),
    ...blocksOf(content, 'tool_use').map(({ id, name, input }) => ({
      id,
      name: scalarText(name) ?? '',
      args: input,
    })),
  ];
}

function repliesIn({
  role,
  tool_call_id,
  content,
}: Message): { id: unknown; content: unknown; isError?: boolean }[] {
  if (role === 'tool' || role === 'function') return [{ id: tool_call_id ?? undefined, content }];
  return blocksOf(content, 'tool_result').map((block) => ({
    id: block.tool_use_id,
    content: block.content,
    isError: block.is_error === true,
  }));
}

function blocksOf(content: unknown, type: string): Record<string, unknown>[] {
  return Array.isArray(content) ? content.filter(isRecord).filter((block) => block.type === type) : [];
}

function textOf(content: unknown): unknown {
  const blocks = blocksOf(content, 'text');
  return blocks.length > 0 ? blocks.map(({ text }) => scalarText(text)).join('') : (content ?? null);
}
