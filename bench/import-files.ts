import { randomBytes } from 'node:crypto';
import { closeSync, openSync, writeSync } from 'node:fs';
import { Config } from '../src/config/config.ts';
import { EventBuilder } from '../src/policy/event-builder.ts';
import { Keyring } from '../src/policy/keyring.ts';
import { toEvents } from '../src/traces/formats/format.ts';
import { readRequest } from '../src/traces/formats/otlp.ts';

export const SPANS_PER_TRACE = 10;

export const POLICY = {
  agents: { bench: {} },
  models: ['gpt-4o'],
  tools: {
    lookup: { effect: 'read', args: { order: 'pseudonym' }, result: { days: { int: [0, 365] } } },
    refund: { identity: ['order'], args: { order: 'pseudonym' }, result: { days: { int: [0, 365] } } },
  },
};

const PROMPT = 'A customer asks where their order is, and whether it can be refunded. '.repeat(6);

/** One trace as an OTLP request: a run, five model calls with a 420-byte prompt, three reads and a write. */
function request(index: number): object {
  const traceId = randomBytes(16).toString('hex');
  const ids = Array.from({ length: SPANS_PER_TRACE }, () => randomBytes(8).toString('hex'));
  const spans = ids.map((spanId, at) => {
    const start = 1_767_225_600_000 + index * 1000 + at * 50;
    return {
      traceId,
      spanId,
      parentSpanId: at === 0 ? undefined : ids[0],
      name: 'span',
      kind: 1,
      startTimeUnixNano: `${start}000000`,
      endTimeUnixNano: `${start + 40}000000`,
      attributes: Object.entries(attributesAt(at, index)).map(([key, stringValue]) => ({
        key,
        value: { stringValue },
      })),
      status: { code: 1 },
    };
  });
  return { resourceSpans: [{ resource: {}, scopeSpans: [{ spans }] }] };
}

function attributesAt(at: number, index: number): Record<string, string> {
  if (at === 0) return { 'gen_ai.operation.name': 'invoke_agent' };
  if (at % 2 === 1)
    return {
      'gen_ai.operation.name': 'chat',
      'gen_ai.request.model': 'gpt-4o',
      'gen_ai.input.messages': PROMPT,
    };
  return {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': at === 8 ? 'refund' : 'lookup',
    'gen_ai.tool.call.arguments': JSON.stringify({ order: `order-${index}-${at}` }),
    'gen_ai.tool.call.result': JSON.stringify({ days: 30, note: 'Left with a neighbour.' }),
  };
}

/** Writes this many spans, as one OTLP request a line or as the events that they become. */
export function writeTraceFile(path: string, format: 'otlp' | 'jsonl', spans: number): void {
  const builder = new EventBuilder(Config.parse(POLICY), new Keyring(['bench']), 'bench');
  const file = openSync(path, 'w');
  for (let index = 0; index < spans / SPANS_PER_TRACE; index++) {
    const trace = request(index);
    const records = format === 'otlp' ? [trace] : toEvents(readRequest(trace), builder).events;
    writeSync(file, records.map((record) => `${JSON.stringify(record)}\n`).join(''));
  }
  closeSync(file);
}
