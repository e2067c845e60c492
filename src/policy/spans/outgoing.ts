import type { TraceEvent } from '../event.ts';

/** Holds the whole event, so that Firebreak reads back exactly what it wrote. */
export const EVENT_ATTRIBUTE = 'firebreak.event';

export const SCOPE = { name: 'firebreak' };

/** OpenTelemetry's status codes. */
export const STATUS = { unset: 0, ok: 1, error: 2 } as const;

type Attributes = Record<string, string | number | undefined>;

/** An event as an OpenTelemetry span's name and attributes, by the GenAI conventions. */
export function outgoingSpan(event: TraceEvent): {
  name: string;
  attributes: Record<string, string | number>;
} {
  const { operation, attributes } = conventionsOf(event);
  const all: Attributes = {
    'gen_ai.operation.name': operation,
    ...attributes,
    'gen_ai.prompt.version': event.prompt_version,
    'error.type': event.code === 'ok' ? undefined : event.code,
    [EVENT_ATTRIBUTE]: JSON.stringify(event),
  };
  const given = Object.entries(all).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, value] as const],
  );
  return {
    name: operation ? `${operation} ${event.name}` : event.name,
    attributes: Object.fromEntries(given),
  };
}

function conventionsOf(event: TraceEvent): { operation?: string; attributes?: Attributes } {
  switch (event.kind) {
    case 'run':
      return { operation: 'invoke_agent', attributes: { 'gen_ai.agent.name': event.agent } };
    case 'model':
      return {
        operation: 'chat',
        attributes: {
          'gen_ai.request.model': event.name,
          'gen_ai.response.model': event.model_version,
          'gen_ai.usage.input_tokens': event.input_tokens,
          'gen_ai.usage.output_tokens': event.output_tokens,
        },
      };
    case 'tool':
      return {
        operation: 'execute_tool',
        attributes: {
          'gen_ai.tool.name': event.name,
          'gen_ai.tool.call.arguments': JSON.stringify(event.args),
          'gen_ai.tool.call.result': JSON.stringify(event.result),
        },
      };
    case 'stage':
      return {};
  }
}
