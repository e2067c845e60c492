import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { Config } from '../../src/config/config.ts';
import { bySeq, settled } from '../../src/policy/event.ts';
import { EventBuilder } from '../../src/policy/event-builder.ts';
import { Keyring } from '../../src/policy/keyring.ts';
import { importFiles } from '../../src/traces/import.ts';
import { folderWith } from '../support/folder.ts';

export const CONFIG = `
agents: { bot: { input: { ticket: pseudonym } } }
models: [gpt-4o]
tools:
  lookup: { effect: read, args: { id: pseudonym }, result: { days: { int: [0, 365] }, state: { enum: [shipped] } } }
  refund: { identity: [order], failsWhen: ^Error, args: { order: pseudonym, cents: { int: [0, 9999] } } }
`;
export const KEYS = new Keyring(['key']);

export const lines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');

export const newBuilder = () => new EventBuilder(Config.parse(parse(CONFIG)), KEYS, 'bot');

/** Imports a file with this content, and gives the result with the events. */
export async function imported(content: string | Uint8Array, times = 1) {
  const file = join(folderWith(), 'traces');
  writeFileSync(file, content);
  const events = [];
  const result = await importFiles(Array(times).fill(file), newBuilder(), async (batch) =>
    events.push(...batch),
  );
  return { ...result, events: settled(events).toSorted(bySeq) };
}

export const pairs = (attributes) =>
  Object.entries(attributes).map(([key, value]) => ({
    key,
    value: typeof value === 'string' ? { stringValue: value } : value,
  }));

export const otlpSpan = (attributes, fields = {}) => ({
  traceId: 'ab'.repeat(16),
  spanId: 'cd'.repeat(8),
  name: 'span',
  startTimeUnixNano: '1767225600000000000',
  endTimeUnixNano: '1767225600040000000',
  attributes: pairs(attributes),
  ...fields,
});

export const otlpRequest = (...spans) => ({ resourceSpans: [{ scopeSpans: [{ spans }] }] });

const TIMES = ['2026-01-01T00:00:00.000Z', '2026-01-01T00:00:00.040Z'];
const json = JSON.stringify;

/** One tool call as each source records it. `text` goes wherever a source has room for free text. */
export const SOURCES = {
  GenAI: ({ name, args, result, text }) =>
    otlpRequest(
      otlpSpan(
        {
          'gen_ai.operation.name': 'execute_tool',
          'gen_ai.tool.name': name,
          'gen_ai.tool.call.arguments': json(args),
          'gen_ai.tool.call.result': json(result),
          [text]: text,
        },
        {
          traceId: text,
          name: text,
          status: { message: text },
          events: [{ name: text, attributes: pairs({ 'exception.type': text }) }],
        },
      ),
    ),
  OpenInference: ({ name, args, result, text }) =>
    otlpRequest(
      otlpSpan(
        {
          'openinference.span.kind': 'TOOL',
          'tool.name': name,
          'input.value': json(args),
          'output.value': json(result),
          'llm.prompt_template.version': text,
        },
        { traceId: `${text}1`, spanId: text },
      ),
    ),
  'Vercel AI': ({ name, args, result, text }) =>
    otlpRequest(
      otlpSpan(
        {
          'ai.operationId': 'ai.toolCall',
          'ai.toolCall.name': name,
          'ai.toolCall.args': json(args),
          'ai.toolCall.result': json(result),
          'ai.telemetry.metadata.work_id': text,
        },
        { traceId: `${text}2` },
      ),
    ),
  Langfuse: ({ name, args, result, text }) => ({
    trace: { id: text, userId: text },
    observations: [
      {
        id: text,
        traceId: `${text}3`,
        type: 'TOOL',
        name,
        startTime: TIMES[0],
        endTime: TIMES[1],
        input: json(args),
        output: result,
        statusMessage: text,
        metadata: { [text]: text },
      },
    ],
  }),
  LangSmith: ({ name, args, result, text }) => ({
    post: [
      {
        id: `${text}4`,
        run_type: 'tool',
        name,
        start_time: TIMES[0],
        inputs: args,
        tags: [text],
        extra: { metadata: { work_id: text } },
      },
    ],
    patch: [{ id: `${text}4`, dotted_order: text, end_time: TIMES[1], outputs: { output: result } }],
  }),
  'an OpenAI transcript': ({ name, args, result, text }) => ({
    model: text,
    messages: [
      { role: 'user', content: text },
      { role: 'assistant', tool_calls: [{ id: text, function: { name, arguments: json(args) } }] },
      { role: 'tool', tool_call_id: text, content: json(result) },
    ],
  }),
  'an Anthropic transcript': ({ name, args, result, text }) => ({
    system: text,
    messages: [
      {
        role: 'assistant',
        content: [
          { type: 'text', text },
          { type: 'tool_use', id: text, name, input: args },
        ],
      },
      {
        role: 'user',
        content: [
          { type: 'tool_result', tool_use_id: text, content: [{ type: 'text', text: json(result) }] },
        ],
      },
    ],
  }),
};

export const LOOKUP = {
  name: 'lookup',
  args: { id: 'o-1' },
  result: { days: 25, note: 'private' },
  text: 'private',
};
