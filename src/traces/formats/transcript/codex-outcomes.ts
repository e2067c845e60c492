// How Codex says that a call ended. Its output items have no mark for an error, so that is in their text or in an event.
import {
  call,
  type CallEntry,
  DENIED,
  type Fields,
  type CallResult,
  returned,
} from '../../../models/entries.ts';
import { isRecord, jsonOrText, valueAt } from '../../../data.ts';

const REFUSAL =
  /^((exec command |patch )?rejected by (user|configuration)|patch rejected: |user (rejected|cancelled) MCP tool call|automatic approval review denied)/;
const FAILURE =
  /^(failed in sandbox|execution error|exec(_command)? (error|failed)|write_stdin failed|unsupported (custom tool )?call|failed to parse function arguments|apply_patch verification failed|err(or)?: |tool call error|Script failed|aborted)/;
/** The lines that come before `Output:`. */
const HEADER = /^(?:(?:Chunk ID|Wall time|Exit code|Process|Total output|Original token)\b.*\n)+/;
const EXIT_CODE = /^(?:Exit code:|Process exited with code) (-?\d+)/m;

/** What a result's own text says of it. */
export function outcomeOfOutput(outcome: CallResult): CallResult {
  const { value } = outcome;
  if (typeof value !== 'string') return valueAt(value, 'success') === false ? returned(value, true) : outcome;
  const header = HEADER.exec(value)?.[0] ?? '';
  if (REFUSAL.test(value)) return DENIED;
  const metadata = value.startsWith('{"output"') ? valueAt(jsonOrText(value), 'metadata') : undefined;
  const exitCode = Number(valueAt(metadata, 'exit_code') ?? EXIT_CODE.exec(header)?.[1] ?? 0);
  const seconds = valueAt(metadata, 'duration_seconds');
  return {
    code: exitCode !== 0 || FAILURE.test(value) ? 'failed' : outcome.code,
    value,
    durationMs: typeof seconds === 'number' && seconds >= 0 ? Math.round(seconds * 1000) : undefined,
  };
}

/** The call that an event of a session file, or an item of `codex exec --json`, tells of. */
export function callOfEvent(event: Fields): CallEntry | undefined {
  const made = (name: unknown, args: unknown, outcome: CallResult | undefined): CallEntry | undefined => {
    const entry = call(event.call_id ?? event.id, name, args, outcome);
    return entry.kind === 'call' ? entry : undefined;
  };
  switch (event.type) {
    case 'exec_command_end':
    case 'CommandExecution':
    case 'command_execution':
      return made(
        'shell',
        { command: event.command },
        outcomeOfEvent(event, event.aggregated_output, Boolean(event.exit_code)),
      );
    case 'patch_apply_end':
    case 'FileChange':
    case 'file_change':
      return made(
        'apply_patch',
        { changes: event.changes },
        outcomeOfEvent(event, event.stdout, event.success === false),
      );
    case 'mcp_tool_call_end': {
      const { invocation, result } = event;
      const outcome = mcpOutcome(event, valueAt(result, 'Ok'), valueAt(result, 'Err'));
      return made(valueAt(invocation, 'tool'), valueAt(invocation, 'arguments'), outcome);
    }
    case 'McpToolCall':
    case 'mcp_tool_call':
      return made(
        event.tool,
        event.arguments,
        mcpOutcome(event, event.result, valueAt(event, 'error.message')),
      );
    case 'collab_tool_call':
      return made(event.tool, { prompt: event.prompt }, outcomeOfEvent(event, event.agents_states, false));
    case 'web_search':
      return made('web_search', { query: event.query }, returned(null));
    default:
      return undefined;
  }
}

function mcpOutcome(event: Fields, result: unknown, error: unknown): CallResult | undefined {
  if (typeof error === 'string') return REFUSAL.test(error) ? DENIED : returned(error, true);
  const { content, isError, structuredContent, structured_content }: Fields = isRecord(result) ? result : {};
  return outcomeOfEvent(event, structuredContent ?? structured_content ?? content, isError === true);
}

function outcomeOfEvent({ status }: Fields, content: unknown, hasFailed: boolean): CallResult | undefined {
  if (status === 'declined') return DENIED;
  return status === 'in_progress' || status === 'inProgress'
    ? undefined
    : returned(content, hasFailed || status === 'failed');
}
