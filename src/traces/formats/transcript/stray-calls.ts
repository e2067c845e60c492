// Another program's record may hold a list of messages, and keep its calls elsewhere.
import { isRecord } from '../../../data.ts';

const CALL_LIST = /^(tools?|function)_?(calls|called|uses|used|invocations|executions|spans|results)$/i;
const CALL_TYPE = /^(tool|function)[_-]?(call|use)$/i;
/** The tools that a model was offered, whose schemas may have any keys. */
const DEFINITIONS = /^(tools|functions|tool_?config|response_format)$/i;

/** Whether there is a list of calls, or a block that is one, at any depth. */
export function holdsCalls(data: unknown): boolean {
  if (Array.isArray(data)) return data.some(holdsCalls);
  if (!isRecord(data)) return false;
  if (typeof data.type === 'string' && CALL_TYPE.test(data.type)) return true;
  return Object.entries(data).some(
    ([key, value]) =>
      (Array.isArray(value) && value.length > 0 && CALL_LIST.test(key)) ||
      (typeof value === 'object' && !DEFINITIONS.test(key) && holdsCalls(value)),
  );
}
