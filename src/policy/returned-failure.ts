import { isRecord } from './data.ts';
import type { ToolPolicy } from './policy.ts';

/**
 * A result that `codeOfResult` takes for a failure, for a replay: the real one was never stored.
 * @param kept What was stored of it.
 */
export function resultThatFails(tool: ToolPolicy | undefined, kept: unknown): unknown {
  const failsWhen = tool?.failsWhen;
  if (!failsWhen) return { content: [], ...(isRecord(kept) ? kept : {}), isError: true };
  const [words = ''] = /[A-Za-z][\w :-]*/.exec(failsWhen.source.replaceAll(/\\[A-Za-z]/g, '.')) ?? [];
  return (
    [`${words} (recorded failure)`, words].find((text) => failsWhen.test(text)) ?? 'Error (recorded failure)'
  );
}
