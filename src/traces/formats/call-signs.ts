// What shows that a tool ran, in spans that follow no known convention or that hold none of a model's words.
import { scalarText } from '../../data.ts';
import type { Attributes } from '../../policy/spans/conventions.ts';

/** A span looks like a call's own, or is of a model's turn that ended in a call. */
export type CallSign = 'own span' | 'asked';

const CALL_NAME =
  /(^|[.:/])(tool([ _-]?(call|use|exec|execute|execution|invoke|invocation|run))?|(call|execute|invoke|run|running)[ _-]?tool|function[ _-]?call)($|[ .:/])/i;
/** A number in a key makes it one of a list, such as the tools that a model was offered. */
const CALL_KEY = /^([a-z_-]+\.)*tool[._]?(name|(call|use)[._]?id)$/i;
const KIND_KEY = /(^|[._])(span[._]?)?(kind|type)$/i;
const CALL_KIND = /^"?tool([ ._-]?(call|use))?"?$/i;
const FRAMEWORK_KEY = /^(gen_ai|ai|mcp|openinference|traceloop|langfuse|langsmith|entity)\./;
const FINISH_KEYS = [
  'gen_ai.response.finish_reasons',
  'gen_ai.completion.0.finish_reason',
  'ai.response.finishReason',
  'llm.finish_reason',
];
const CALL_FINISH = /tool[_-]?(call|use)|function_call/i;

/** For a span that is not known to be a tool's or a model's. */
export function signInStep(
  name: string,
  keys: Iterable<unknown>,
  attribute: Attributes,
): CallSign | undefined {
  if (CALL_NAME.test(name)) return 'own span';
  for (const key of keys) {
    if (typeof key !== 'string') continue;
    if (CALL_KEY.test(key) && attribute(key)) return 'own span';
    if (KIND_KEY.test(key) && CALL_KIND.test(scalarText(attribute(key)) ?? '')) return 'own span';
  }
  return undefined;
}

/** For a model's span. Most instrumentations keep why an answer ended, and by default not the answer. */
export function signInTurn(attribute: Attributes): CallSign | undefined {
  for (const key of FINISH_KEYS) {
    const reasons = attribute(key);
    const reason = scalarText(Array.isArray(reasons) ? reasons[0] : reasons);
    if (reason !== undefined) return CALL_FINISH.test(reason) ? 'asked' : undefined;
  }
  return undefined;
}

export function isUnlabelled(keys: Iterable<unknown>): boolean {
  return ![...keys].some((key) => typeof key === 'string' && FRAMEWORK_KEY.test(key));
}
