import { jsonOrText, scalarText } from '../../data.ts';
import type { Code } from '../event.ts';
import type { RawCall } from '../event-builder.ts';
import { codeOfFailure } from '../failure.ts';
import { declared } from '../../names.ts';
import { UNDECLARED } from '../lookup.ts';
import type { SpanContent } from './raw-span.ts';
import { argumentsIn, toolMessageIn } from './tool-data.ts';

/** Looks up one attribute of a span. Only the keys in this file are ever asked for. */
export type Attributes = (key: string) => unknown;

type Kind = RawCall['kind'];

/** The attributes that say what a span is: GenAI, OpenInference, Vercel AI, Langfuse, OpenLLMetry and MCP. */
const KINDS = Object.entries<Record<string, Kind>>({
  'gen_ai.operation.name': {
    execute_tool: 'tool',
    chat: 'model',
    text_completion: 'model',
    generate_content: 'model',
    embeddings: 'model',
    invoke_agent: 'run',
  },
  'openinference.span.kind': { TOOL: 'tool', LLM: 'model', EMBEDDING: 'model', AGENT: 'run' },
  'ai.operationId': {
    'ai.toolCall': 'tool',
    'ai.generateText.doGenerate': 'model',
    'ai.streamText.doStream': 'model',
    'ai.generateObject.doGenerate': 'model',
    'ai.streamObject.doStream': 'model',
    'ai.embed.doEmbed': 'model',
    'ai.embedMany.doEmbed': 'model',
    'ai.generateText': 'run',
    'ai.streamText': 'run',
  },
  'langfuse.observation.type': { tool: 'tool', generation: 'model', embedding: 'model', agent: 'run' },
  'traceloop.span.kind': { tool: 'tool', agent: 'run' },
  'mcp.method.name': { 'tools/call': 'tool' },
  'llm.request.type': { chat: 'model', completion: 'model' },
});

const INPUT = ['input.value', 'langfuse.observation.input', 'traceloop.entity.input'];
const OUTPUT = ['output.value', 'langfuse.observation.output', 'traceloop.entity.output'];

const TOOL_NAMES = ['gen_ai.tool.name', 'tool.name', 'ai.toolCall.name', 'mcp.tool.name'];
const TOOL_SPAN_NAME = /^(?:execute_tool|tools\/call) /;
/** Google's ADK adds this span to those of calls that ran in parallel. */
const MERGED_CALLS = /^\(merged( tools)?\)$/;
/** BeeAI makes a span of each event of a call. One `success` or `error` ends each attempt. */
const TOOL_EVENT = /^tool\.(?:.*\.)?([^.]+)\.(start|success|error|retry|finish)$/;
/** It does so for a request to a model too, where only `start` is sure to be there. A span is named for its event. */
const LATER_MODEL_EVENT = /^backend\.[\w-]+\.(?:chat|embedding)\.(?!start\b)(\w+)(?:-\d+)?$/;

/** Where each fact may be, best first. */
const KEYS = {
  tool: [...TOOL_NAMES, 'traceloop.entity.name'],
  callId: ['gen_ai.tool.call.id', 'ai.toolCall.id', 'tool_call.id', 'tool.id'],
  args: [
    'gen_ai.tool.call.arguments',
    'ai.toolCall.args',
    'ai.toolCall.input',
    'tool_arguments',
    'gcp.vertex.agent.tool_call_args',
    ...INPUT,
  ],
  result: [
    'gen_ai.tool.call.result',
    'ai.toolCall.result',
    'ai.toolCall.output',
    'tool_response',
    'gcp.vertex.agent.tool_response',
    ...OUTPUT,
  ],
  model: ['gen_ai.request.model', 'llm.model_name', 'ai.model.id', 'langfuse.observation.model.name'],
  said: ['gen_ai.output.messages', ...OUTPUT],
  firstAsked: [
    'llm.output_messages.0.message.tool_calls.0.tool_call.function.name',
    'gen_ai.completion.0.tool_calls.0.name',
  ],
  modelVersion: ['gen_ai.response.model', 'ai.response.model'],
  inputTokens: ['gen_ai.usage.input_tokens', 'gen_ai.usage.prompt_tokens', 'llm.token_count.prompt'],
  outputTokens: [
    'gen_ai.usage.output_tokens',
    'gen_ai.usage.completion_tokens',
    'llm.token_count.completion',
  ],
  promptVersion: [
    'gen_ai.prompt.version',
    'llm.prompt_template.version',
    'langfuse.observation.prompt.version',
  ],
  workId: ['firebreak.work_id', 'ai.telemetry.metadata.work_id'],
  status: ['http.response.status_code', 'http.status_code'],
};

export interface SpanFacts {
  name: string;
  agent?: string | undefined;
  /** Tells the library and the side, client or server, that made the span from others that tell of its call. */
  origin?: string;
  isRoot: boolean;
}

/** What a span was, told from its attributes. */
export function readSpan(facts: SpanFacts, attribute: Attributes): SpanContent {
  const kind = kindOf(facts.name, attribute) ?? (facts.isRoot ? 'run' : 'stage');
  if (kind === 'tool') return readToolSpan(facts, attribute);
  const call = callOf(kind, facts, attribute);
  switch (kind) {
    case 'model': {
      const [, event] = LATER_MODEL_EVENT.exec(scalarText(attribute('target')) ?? facts.name) ?? [];
      if (event) return { call: { ...call, kind: 'stage' }, result: undefined, said: saidIn(attribute) };
      const model = textOf(attribute, KEYS.modelVersion);
      call.name = textOf(attribute, KEYS.model) ?? model ?? UNDECLARED;
      // Langfuse keeps every attribute as text.
      const inputTokens = jsonOrText(first(attribute, KEYS.inputTokens));
      const outputTokens = jsonOrText(first(attribute, KEYS.outputTokens));
      return {
        call,
        result: undefined,
        answer: { model, inputTokens, outputTokens },
        said: saidIn(attribute),
      };
    }
    case 'run':
      call.args = jsonOrText(first(attribute, INPUT));
      return { call, result: jsonOrText(first(attribute, OUTPUT)) };
    case 'stage':
      return { call, result: undefined };
  }
}

/** A span that is known to be a tool's. */
export function readToolSpan(facts: SpanFacts, attribute: Attributes): SpanContent {
  const [, eventOf, event] = TOOL_EVENT.exec(scalarText(attribute('target')) ?? '') ?? [];
  const name = textOf(attribute, KEYS.tool) ?? eventOf ?? facts.name.replace(TOOL_SPAN_NAME, '');
  if (event === 'retry' || event === 'finish' || MERGED_CALLS.test(name))
    return { call: callOf('stage', facts, attribute), result: undefined };

  const call = callOf('tool', facts, attribute);
  call.name = name;
  // For every library but BeeAI, `tool.parameters` is the tool's schema.
  call.args = argumentsIn((event && attribute('tool.parameters')) ?? first(attribute, KEYS.args));
  const output = first(attribute, KEYS.result);
  const message = toolMessageIn(output);
  const conventions = KINDS.reduce((bits, [key]) => 2 * bits + Number(attribute(key) !== undefined), 0);
  const content: SpanContent = {
    call,
    result: message ? message.content : output,
    returnedFailure: message?.isError || attribute('error.type') === 'tool_error',
    callId: textOf(attribute, KEYS.callId) ?? message?.callId,
    recorder: `${facts.agent} ${facts.origin} ${conventions}`,
    opening: event === 'start',
  };
  if (event === 'error') content.failure = failureOf(attribute, [attribute('exception.type')]);
  return content;
}

/** OpenInference and OpenLLMetry spread an answer over many attributes, and may hold it whole in none. */
function saidIn(attribute: Attributes): unknown {
  const name = first(attribute, KEYS.firstAsked);
  if (name === undefined) return first(attribute, KEYS.said);
  const nameAt = (at: number): unknown =>
    first(
      attribute,
      KEYS.firstAsked.map((key) => key.replace('calls.0', `calls.${at}`)),
    );
  const calls = [{ name }];
  for (let next = nameAt(1); next !== undefined; next = nameAt(calls.length)) calls.push({ name: next });
  return { role: 'assistant', tool_calls: calls };
}

function callOf(kind: Kind, { name, agent }: SpanFacts, attribute: Attributes): RawCall {
  return {
    kind,
    name,
    agent,
    args: undefined,
    workId: textOf(attribute, KEYS.workId),
    promptVersion: textOf(attribute, KEYS.promptVersion),
  };
}

/** The code of a span that failed. `labels` are its exceptions' types and its status message. */
export function failureOf(attribute: Attributes, labels: readonly unknown[]): Code {
  const type = attribute('error.type');
  return codeOfFailure(Number(first(attribute, KEYS.status) ?? type), [type, ...labels]);
}

function kindOf(name: string, attribute: Attributes): Kind | undefined {
  for (const [key, kinds] of KINDS) {
    const value = attribute(key);
    const kind = typeof value === 'string' ? declared(kinds, value) : undefined;
    if (kind) return kind;
  }
  return first(attribute, TOOL_NAMES) !== undefined || TOOL_SPAN_NAME.test(name) ? 'tool' : undefined;
}

function textOf(attribute: Attributes, keys: readonly string[]): string | undefined {
  return scalarText(first(attribute, keys));
}

function first(attribute: Attributes, keys: readonly string[]): unknown {
  for (const key of keys) {
    const value = attribute(key);
    if (value !== undefined && value !== null) return value;
  }
  return undefined;
}
