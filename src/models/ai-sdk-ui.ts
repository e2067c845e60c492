// The messages that the Vercel AI SDK's `useChat` keeps, in versions 4 to 6. One part holds a call and its result.
import { isRecord, recordsIn, valueAt } from '../data.ts';
import {
  call,
  DENIED,
  type Dialect,
  type TranscriptEntry,
  type Fields,
  heldCall,
  returned,
  unplaced,
} from './entries.ts';

export const aiSdkUi: Dialect = {
  readMessage({ role, content, parts, toolInvocations }) {
    if (role !== 'assistant' || !Array.isArray(toolInvocations)) return undefined;
    // Late in version 4, a message holds each call twice: here, and among its parts.
    const inParts = new Set(recordsIn(parts).map((part) => valueAt(part, 'toolInvocation.toolCallId')));
    const entries = recordsIn(toolInvocations)
      .filter(({ toolCallId }) => !inParts.has(toolCallId))
      .flatMap((invocation) => entriesOf(invocation, invocation.toolName));
    return { role: 'model', content: parts ?? content, entries };
  },

  readPart(part) {
    const { type, toolInvocation } = part;
    if (type === 'step-start') return [{ kind: 'step' }];
    if (isRecord(toolInvocation)) return entriesOf(toolInvocation, toolInvocation.toolName);
    if (typeof type !== 'string' || !('state' in part)) return undefined;
    if (type === 'dynamic-tool' || (type === 'tool-invocation' && part.toolName))
      return entriesOf(part, part.toolName);
    return type.startsWith('tool-') ? entriesOf(part, type.slice('tool-'.length)) : undefined;
  },
};

function entriesOf(part: Fields, name: unknown): TranscriptEntry[] {
  const { toolCallId: id, input, args, rawInput, state = 'result' in part ? 'result' : 'call' } = part;
  const made = [id, name, input ?? args ?? rawInput] as const;
  switch (state) {
    case 'partial-call':
    case 'call':
    case 'input-streaming':
    case 'input-available':
      return [call(...made)];
    case 'result':
      return [call(...made, returned(part.result))];
    case 'output-available':
      return [call(...made, part.preliminary === true ? undefined : returned(part.output))];
    case 'output-error':
      return [call(...made, returned(part.errorText, true))];
    case 'output-denied':
      return [call(...made, DENIED)];
    case 'approval-requested':
      return heldCall(...made);
    case 'approval-responded':
      return [call(...made, valueAt(part, 'approval.approved') === false ? DENIED : undefined)];
    default:
      return [unplaced('a tool part has an unknown state')];
  }
}
