// The fields that a script reads from its replies, for an agent that an empty reply does not satisfy.
import { textFor } from '../../../stubs/openapi/sample.ts';
import { escapeRegExp, isRecord } from '../../data.ts';

const MAX_PATHS = 20;
const SUBSCRIPTS = /(?<!environ|headers|argv|env|[\]])(?<=[\w)])(?:\[(?:["'][a-z]\w*["']|0)\])+/g;
const AWAITED = /\b(?:const|let|var) +(?:(\w+)|\{([\w\s,]+)\}) *= *\(?await\b/g;
const MEMBERS = String.raw`((?:\??\.\w+|\[0\])+)`;
/** Those of a `Response`, of a model's answer, and of every object. */
const NOT_A_FIELD = /^(json|text|ok|headers|body|choices|content|0|__proto__|constructor)$/;
const LIST_MEMBER = /^(0|length|map|filter|find|forEach|some|every|slice)$/;
const TEXT_MEMBER = /^(includes|startsWith|endsWith|trim|split|toLowerCase|toUpperCase|toFixed|toString)$/;
const AMOUNT = /amount|total|price|count|cents|balance|quantity/i;

/** A made-up reply with each field that the source reads, as in `order["amount"]` or `order.total.cents`. */
export function replyShapeOf(source: string): Record<string, unknown> {
  const awaited = [...source.matchAll(AWAITED)];
  const holders = [String.raw`\.json\(\)\)`, ...awaited.flatMap(([, name]) => (name ? `\\b${name}` : []))];
  const membersOf = (holder: string): string[] =>
    [...source.matchAll(new RegExp(holder + MEMBERS, 'g'))].map(([, members = '']) => members);
  const unpacked = awaited.flatMap(([, , names]) => names?.match(/\w+/g) ?? []);
  const paths = [
    ...(source.match(SUBSCRIPTS) ?? []),
    ...holders.flatMap(membersOf),
    ...unpacked.flatMap((name) => [name, ...membersOf(`\\b${name}`).map((members) => name + members)]),
  ]
    .map((chain) => chain.match(/\w+/g) ?? [])
    .filter(([first = '0']) => !NOT_A_FIELD.test(first) && !LIST_MEMBER.test(first))
    .slice(0, MAX_PATHS);
  const shape = paths.reduce<unknown>((so, path) => withPath(so, path, '', source), {});
  return isRecord(shape) ? shape : {};
}

function withPath(known: unknown, [step, ...rest]: string[], name: string, source: string): unknown {
  if (step === undefined || TEXT_MEMBER.test(step)) return known ?? valueOf(name, source);
  if (LIST_MEMBER.test(step)) {
    const item: unknown = Array.isArray(known) ? known[0] : { id: 'id-1' };
    return [step === '0' ? withPath(item, rest, name, source) : item];
  }
  const fields = isRecord(known) ? known : {};
  const held = Object.hasOwn(fields, step) ? fields[step] : undefined;
  return { ...fields, [step]: withPath(held, rest, step, source) };
}

/** The text that the source compares the field with, or a list if it loops over it. */
function valueOf(name: string, source: string): unknown {
  const field = String.raw`\b${escapeRegExp(name)}(?:["']\])?`;
  const [, compared] = new RegExp(String.raw`${field} *[!=]==? *["'](\w{1,20})["']`).exec(source) ?? [];
  if (compared !== undefined) return compared;
  if (new RegExp(String.raw`\bfor\b.* (?:of|in) .*${field}[):]`).test(source)) return [{ id: 'id-1' }];
  return AMOUNT.test(name) ? 100 : textFor(name);
}
