import { jsonOrText, scalarText } from '../data.ts';
import type { Code } from '../event.ts';
import type { RawCall } from '../event-builder.ts';
import { codeOfFailure } from '../failure.ts';
import { declared } from '../names.ts';
import { UNDECLARED } from '../rulebook.ts';
import type { RawSpan } from './raw-span.ts';

/** Looks up one attribute of a span. Only the keys in this file are ever asked for. */
export type Attributes = (key: string) => unknown;

type Kind = RawCall['kind'];

/** The attributes that say what a span is: GenAI, OpenInference, Vercel AI, Langfuse and OpenLLMetry. */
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
  'llm.request.type': { chat: 'model', completion: 'model' },
});

const INPUT = ['input.value', 'langfuse.observation.input', 'traceloop.entity.input'];
const OUTPUT = ['output.value', 'langfuse.observation.output', 'traceloop.entity.output'];

/** Where each fact may be, best first. */
const KEYS = {
  tool: ['gen_ai.tool.name', 'tool.name', 'ai.toolCall.name', 'traceloop.entity.name'],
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

/** What a span was, told from its attributes. */
export function readSpan(
  { name, agent, isRoot }: { name: string; agent?: string | undefined; isRoot: boolean },
  attribute: Attributes,
): Pick<RawSpan, 'call' | 'result' | 'answer'> {
  const kind = kindOf(attribute) ?? (isRoot ? 'run' : 'stage');
  const text = (keys: readonly string[]): string | undefined => scalarText(first(attribute, keys));
  const call: RawCall = {
    kind,
    name,
    agent,
    args: undefined,
    workId: text(KEYS.workId),
    promptVersion: text(KEYS.promptVersion),
  };
  switch (kind) {
    case 'tool':
      call.name = text(KEYS.tool) ?? name.replace(/^execute_tool /, '');
      call.args = jsonOrText(first(attribute, KEYS.args));
      return { call, result: first(attribute, KEYS.result) };
    case 'model': {
      const model = text(KEYS.modelVersion);
      call.name = text(KEYS.model) ?? model ?? UNDECLARED;
      const inputTokens = first(attribute, KEYS.inputTokens);
      return {
        call,
        result: undefined,
        answer: { model, inputTokens, outputTokens: first(attribute, KEYS.outputTokens) },
      };
    }
    case 'run':
      call.args = jsonOrText(first(attribute, INPUT));
      return { call, result: jsonOrText(first(attribute, OUTPUT)) };
    case 'stage':
      return { call, result: undefined };
  }
}

/** The code of a span that failed. `labels` are its exceptions' types and its status message. */
export function failureOf(attribute: Attributes, labels: readonly unknown[]): Code {
  const type = attribute('error.type');
  return codeOfFailure(Number(first(attribute, KEYS.status) ?? type), [type, ...labels]);
}

function kindOf(attribute: Attributes): Kind | undefined {
  for (const [key, kinds] of KINDS) {
    const value = attribute(key);
    const kind = typeof value === 'string' ? declared(kinds, value) : undefined;
    if (kind) return kind;
  }
  return attribute('gen_ai.tool.name') === undefined ? undefined : 'tool';
}

function first(attribute: Attributes, keys: readonly string[]): unknown {
  for (const key of keys) {
    const value = attribute(key);
    if (value !== undefined && value !== null) return value;
  }
  return undefined;
}
