import { isRecord, scalarText, valueAt } from '../data.ts';
import { canonical, sha256 } from '../digest.ts';
import { exactNumber } from '../json.ts';
import type { Pseudonymizer } from './keyring.ts';
import type { ToolPolicy } from './policy.ts';
import type { StoredFields } from './projection.ts';

/** The values that make a write this business act, as text, or nothing if they do not say which act it is. */
export function identityValues(tool: ToolPolicy | undefined, args: unknown): string[] | undefined {
  try {
    const fields = tool?.identity ?? (isRecord(args) ? Object.keys(args).toSorted() : []);
    // A declared field is a path. An argument's own name is not, though it may have a dot.
    const values = fields.map((field) =>
      !tool?.identity && isRecord(args) ? args[field] : valueAt(args, field),
    );
    if (tool?.identity && isIncomplete(values)) return undefined;
    const texts = values.map((value) => scalarText(value) ?? textOf(value));
    if (tool?.identity) return texts;
    return isRecord(args) ? [...fields, ...texts] : [textOf(args)];
  } catch {
    // A getter that throws, or a cycle.
    return undefined;
  }
}

/** Beside a real value, `null` is one too, as in the refund of an order and of no one line of it. */
function isIncomplete(values: unknown[]): boolean {
  const isEmpty = values.length > 0 && values.every((value) => value === null || Number.isNaN(value));
  return isEmpty || values.includes(undefined);
}

/** A `bigint` reads as the same number does in a trace file. */
function textOf(value: unknown): string {
  try {
    return canonical(value);
  } catch {
    const text = JSON.stringify(value, (_key, part: unknown) =>
      typeof part === 'bigint' ? exactNumber(String(part)) : part,
    );
    return canonical(JSON.parse(text));
  }
}

/**
 * A write's identity as it is stored: a digest of pseudonyms, so a replay's stand-ins give the same one.
 * @param projected The arguments' stored form, which often holds those pseudonyms already.
 */
export function storedIdentity(
  tool: ToolPolicy,
  args: unknown,
  keys: Pseudonymizer,
  projected: StoredFields,
): string | undefined {
  const pseudonyms = identityValues(tool, args)?.map((text, index) => {
    const field = tool.identity?.[index] ?? '';
    const known = tool.args[field] === 'pseudonym' && !field.includes('.') ? projected[field] : undefined;
    return typeof known === 'string' ? known : keys.pseudonym(text);
  });
  return pseudonyms && !pseudonyms.includes(undefined)
    ? sha256(JSON.stringify(pseudonyms)).slice(0, 32)
    : undefined;
}

export interface KeyedWrite {
  agent: string;
  tool: string;
  workId: string;
  args: unknown;
}

/**
 * The same for a reworded retry or a redelivery, and different for another job. It is not keyed: rotating
 * the pseudonym key must not change it, and it goes only to the service that receives the arguments anyway.
 */
export function idempotencyKey(policy: ToolPolicy | undefined, write: KeyedWrite): string | undefined {
  const identity = identityValues(policy, write.args);
  return (
    identity && `fb_${sha256(JSON.stringify([write.agent, write.tool, identity, write.workId])).slice(0, 40)}`
  );
}
