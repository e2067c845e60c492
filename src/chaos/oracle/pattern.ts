import { isRecord } from '../../data.ts';

/** What several values have in common. A map is open if they did not all have the same keys. */
export type Pattern =
  | { kind: 'any' }
  | { kind: 'value'; value: unknown }
  | { kind: 'list'; items: Pattern[] }
  | { kind: 'map'; fields: [string, Pattern][]; isOpen: boolean };

type Agree = (value: unknown, wanted: unknown) => boolean;

const ANY: Pattern = { kind: 'any' };

export function patternOf(value: unknown): Pattern {
  if (Array.isArray(value)) return { kind: 'list', items: value.map(patternOf) };
  if (!isRecord(value)) return { kind: 'value', value };
  const fields = Object.entries(value).map(([key, item]): [string, Pattern] => [key, patternOf(item)]);
  return { kind: 'map', fields, isOpen: false };
}

/** The narrowest pattern that fits this value too. */
export function widened(pattern: Pattern, value: unknown): Pattern {
  if (differences(pattern, value).length === 0) return pattern;
  if (pattern.kind === 'list' && Array.isArray(value) && value.length === pattern.items.length)
    return { kind: 'list', items: pattern.items.map((item, at) => widened(item, value[at])) };
  if (pattern.kind !== 'map' || !isRecord(value)) return ANY;
  const shared = pattern.fields.filter(([key]) => Object.hasOwn(value, key));
  return {
    kind: 'map',
    fields: shared.map(([key, field]) => [key, widened(field, value[key])]),
    isOpen: pattern.isOpen || shared.length < Math.max(pattern.fields.length, Object.keys(value).length),
  };
}

/**
 * The places at which a value does not fit, each as a path of keys.
 * @param agree Whether a value may stand where the pattern has a plain one.
 */
export function differences(
  pattern: Pattern,
  value: unknown,
  agree: Agree = (one, wanted) => one === wanted,
): string[][] {
  const found: string[][] = [];
  const lookInside = (key: string, part: Pattern, item: unknown): void => {
    for (const path of differences(part, item, agree)) found.push([key, ...path]);
  };
  switch (pattern.kind) {
    case 'any':
      return [];
    case 'value':
      return agree(value, pattern.value) ? [] : [[]];
    case 'list': {
      if (!Array.isArray(value) || value.length !== pattern.items.length) return [[]];
      pattern.items.forEach((item, at) => lookInside(String(at), item, value[at]));
      // A fault changes the order in which parallel work ends, and with it the order of a list of results.
      return found.length > 0 && isShuffled(pattern.items, value, agree) ? [] : found;
    }
    case 'map': {
      if (!isRecord(value)) return [[]];
      for (const [key, field] of pattern.fields) {
        if (Object.hasOwn(value, key)) lookInside(key, field, value[key]);
        else found.push([key]);
      }
      if (pattern.isOpen || Object.keys(value).length <= pattern.fields.length) return found;
      const known = new Set(pattern.fields.map(([key]) => key));
      return [...found, ...Object.keys(value).flatMap((key) => (known.has(key) ? [] : [[key]]))];
    }
    default:
      return pattern satisfies never;
  }
}

function isShuffled(items: Pattern[], values: unknown[], agree: Agree): boolean {
  const left = [...values];
  return items.every((item) => {
    const at = left.findIndex((value) => differences(item, value, agree).length === 0);
    return at >= 0 && left.splice(at, 1).length > 0;
  });
}
