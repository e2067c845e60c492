// A receipt is the service's own name for what a write made, such as a refund's id.
import { fieldsOf, isOfType } from '../config/tools.ts';
import { scalarText, valueAt } from '../data.ts';
import { sha256 } from '../digest.ts';
import type { TraceEvent } from '../policy/event.ts';
import { withoutSeal } from '../policy/keyring.ts';
import type { ToolPolicy } from '../policy/policy.ts';
import { ERASED } from '../store/mentions.ts';
import { spanKey } from '../store/writes.ts';

export type ReceiptReader = (event: TraceEvent) => string | undefined;

/**
 * The fields that make up a tool's receipt: `result.id`, or else each result that is a reference or a pseudonym.
 * @param among Only these fields are to be had.
 */
export function receiptFields(tool: ToolPolicy, among?: readonly string[]): string[] {
  const results = [...fieldsOf(tool)].filter(
    ([path]) => path.startsWith('result.') && (among?.includes(path) ?? true),
  );
  if (results.some(([path]) => path === 'result.id')) return ['result.id'];
  return results.filter(([, type]) => isOfType(type, 'reference', 'pseudonym')).map(([path]) => path);
}

/** Reads receipts. A result that only echoes the identity is the same for two writes, so it is none. */
export function receiptReader(tool: ToolPolicy, fields = receiptFields(tool)): ReceiptReader {
  return (event) => {
    const values = fields.map((path) => textAt(event, path));
    const echoed = (tool.identity ?? Object.keys(event.args)).map((path) => textAt(event.args, path));
    if (values.includes(undefined) || values.every((value) => echoed.includes(value))) return undefined;
    return values.join('\n');
  };
}

/** What a write's reversal may be filed under, best first. A write can gain its receipt from the records later. */
export function targetsOf(event: TraceEvent, receipt: string | undefined): [string, ...string[]] {
  const targetOf = (name: string): string => sha256(`${event.name}\n${name}`).slice(0, 32);
  const bySpan = targetOf(spanKey(event));
  return receipt === undefined ? [bySpan] : [targetOf(receipt), bySpan];
}

function textAt(source: unknown, path: string): string | undefined {
  const text = scalarText(valueAt(source, path));
  return text === undefined || text === ERASED ? undefined : withoutSeal(text);
}
