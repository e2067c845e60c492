// Libraries record a tool's arguments and result inside envelopes of their own.
import { isRecord, jsonOrText, scalarText } from '../../data.ts';
import { pythonOrText } from '../../python-literal.ts';

/** LangChain's reply to a tool call. */
export interface ToolMessage {
  content: unknown;
  name: string | undefined;
  callId: string | undefined;
  isError: boolean;
}

/** The arguments that a tool was given, by name. */
export function argumentsIn(input: unknown): unknown {
  const data = typeof input === 'string' ? pythonOrText(input) : input;
  if (!isRecord(data)) return data;
  // OpenLLMetry's record of a LangChain tool, and LangChain's own of a model's call.
  if ('input_str' in data && 'kwargs' in data) return data.inputs ?? argumentsIn(data.input_str);
  if (data.type === 'tool_call' && isRecord(data.args)) return data.args;
  if (!isPythonCall(data)) return data;
  const { args, kwargs } = data;
  if (args.length === 0) return kwargs;
  const [only] = args;
  // A positional argument has no name, and a guess at one could make two acts look alike.
  return args.length === 1 && isRecord(only) && Object.keys(kwargs).length === 0 ? only : { ...kwargs, args };
}

/** What a Python decorator records of a function's call. */
export function isPythonCall(input: unknown): input is { args: unknown[]; kwargs: Record<string, unknown> } {
  return isRecord(input) && Array.isArray(input.args) && isRecord(input.kwargs);
}

/** A tool message as Python dumps or prints it, or as either language serializes it. */
export function toolMessageIn(output: unknown): ToolMessage | undefined {
  if (typeof output === 'string') return output.includes('tool_call_id') ? messageInText(output) : undefined;
  if (!isRecord(output)) return undefined;
  const forms = [output, output.kwargs, output.data];
  const message = forms.filter(isRecord).find((form) => 'tool_call_id' in form && 'content' in form);
  if (!message) return 'kwargs' in output ? toolMessageIn(output.output) : undefined;
  return {
    content: textOfBlocks(message.content) ?? message.content,
    name: scalarText(message.name),
    callId: scalarText(message.tool_call_id),
    isError: message.status === 'error',
  };
}

function messageInText(text: string): ToolMessage | undefined {
  if (!text.startsWith('content=')) {
    const data = jsonOrText(text);
    return isRecord(data) ? toolMessageIn(data) : undefined;
  }
  const [tail, name, callId] =
    /(?: name='([^']{1,200})')?(?: id='[^']{1,200}')? tool_call_id='([^']{0,200})'/.exec(text) ?? [];
  if (!tail) return undefined;
  const printed = pythonOrText(`{'content': ${text.slice('content='.length, text.indexOf(tail))}}`);
  const content = isRecord(printed) ? printed.content : undefined;
  return { content, name, callId, isError: text.endsWith(" status='error'") };
}

/** The text of a list of content blocks, as LangChain and MCP have them. */
export function textOfBlocks(content: unknown): string | undefined {
  if (!Array.isArray(content)) return undefined;
  const texts = content
    .filter(isRecord)
    .flatMap(({ type, text }) => (type === 'text' && typeof text === 'string' ? text : []));
  return texts.length > 0 ? texts.join('') : undefined;
}
