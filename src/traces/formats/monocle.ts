// Monocle's spans, which say what they are in `span.type` and keep their data in events.
import { valueAt } from '../../data.ts';
import type { Attributes } from '../../policy/spans/conventions.ts';

/** `inference.modelapi` is left out: it is the request inside one of these. */
const MODEL_TYPES = new Set<unknown>(['inference', 'inference.framework']);

/**
 * A span's attributes, with the GenAI ones that Monocle's stand for. Any other span's are returned as they are.
 * @param events The attributes of each of its events.
 */
export function withMonocle(attribute: Attributes, events: () => Attributes[]): Attributes {
  const type = attribute('span.type');
  const isTool = type === 'agentic.tool.invocation';
  if (!isTool && !MODEL_TYPES.has(type)) return attribute;

  const entity = (number: number): unknown =>
    attribute(`entity.${number}.name`) ?? valueAt(attribute('entity'), `${number - 1}.name`);
  const all = events();
  const told = (key: string): unknown => {
    const value = all.map((event) => event(key)).find((found) => found !== undefined);
    return Array.isArray(value) && value.length === 1 ? value[0] : value;
  };
  const standard: Record<string, unknown> = isTool
    ? {
        'gen_ai.operation.name': 'execute_tool',
        'gen_ai.tool.name': entity(1),
        'gen_ai.tool.call.arguments': told('input'),
        'gen_ai.tool.call.result': told('response'),
      }
    : {
        'gen_ai.operation.name': 'chat',
        'gen_ai.request.model': entity(2),
        'gen_ai.response.finish_reasons': told('finish_reason'),
        'gen_ai.usage.input_tokens': told('prompt_tokens'),
        'gen_ai.usage.output_tokens': told('completion_tokens'),
      };
  return (key) => attribute(key) ?? standard[key];
}
