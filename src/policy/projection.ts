import { isRecord, scalarText } from '../data.ts';
import { numberIn } from '../json.ts';
import type { Pseudonymizer } from './keyring.ts';
import { type FieldTypes, PROSE, type ValueType, WHOLE_VALUE } from './value-types.ts';

export type StoredValue = boolean | number | string | null | StoredValue[] | StoredFields;
export interface StoredFields {
  [field: string]: StoredValue;
}

/** What the policy lets through of one object, and what it left out. */
export interface Projection {
  values: StoredFields;
  /** Declared fields whose value broke its type. */
  dropped: string[];
  /** How many fields the policy does not name. Their names are data too, so only a count is kept. */
  undeclared: number;
}

export const ISO_DATE = /^\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:\d\d)?)?$/;
/** What is left of an emoji that was cut in two. It has no canonical JSON, so it could not be compared. */
const HALF_CHARACTER = /\p{Surrogate}/u;

/**
 * Builds the storable form of `raw`. It walks the policy and not the data, so the cost is bounded by the
 * policy and nothing undeclared can be copied. It never throws, even if a getter does.
 */
export function project(types: FieldTypes, raw: unknown, pseudonyms: Pseudonymizer): Projection {
  const walk: Walk = { pseudonyms, dropped: [], undeclared: 0 };
  let values: StoredFields = {};
  try {
    if (isRecord(raw) && !(raw instanceof Date)) values = fieldsOf(types, raw, '', walk);
    else if (raw !== undefined && WHOLE_VALUE in types)
      values = fieldsOf(types, { [WHOLE_VALUE]: raw }, '', walk);
    else if (raw !== undefined && raw !== null) walk.undeclared++;
  } catch {
    // Only a proxy can refuse to list its keys.
    walk.undeclared++;
  }
  return { values, dropped: walk.dropped, undeclared: walk.undeclared };
}

interface Walk extends Omit<Projection, 'values'> {
  pseudonyms: Pseudonymizer;
}

function fieldsOf(
  types: FieldTypes,
  source: Record<string, unknown>,
  prefix: string,
  walk: Walk,
): StoredFields {
  const values: StoredFields = {};
  for (const key of Object.keys(source)) if (!Object.hasOwn(types, key)) walk.undeclared++;
  for (const field in types) {
    const path = prefix + field;
    let stored: StoredValue | undefined;
    try {
      const [type, value] = [types[field], source[field]];
      if (type === undefined || value === undefined) continue;
      stored = valueOf(type, value, path, walk);
    } catch {
      // A getter that throws costs its own field and no other.
    }
    if (stored !== undefined) values[field] = stored;
    else if (!walk.dropped.includes(path)) walk.dropped.push(path);
  }
  return values;
}

function valueOf(type: ValueType, value: unknown, path: string, walk: Walk): StoredValue | undefined {
  if (value === null) return null;
  if (type === 'pseudonym' || type === 'reference') {
    const text = scalarText(value);
    return text === undefined ? undefined : walk.pseudonyms[type](text);
  }
  if (type === 'bool') return typeof value === 'boolean' ? value : undefined;
  if (type === 'date') return dateOf(value);
  if (type === 'prose') return typeof value === 'string' ? PROSE : undefined;
  if ('int' in type) return Number.isInteger(value) ? within(type.int, value) : undefined;
  if ('number' in type) return within(type.number, numberIn(value));
  if ('enum' in type) return type.enum.find((member) => member === value);
  if ('pseudonym' in type) return valueOf('pseudonym', value, path, walk);
  if ('reference' in type) return valueOf('reference', value, path, walk);
  if ('pattern' in type) {
    const fits = typeof value === 'string' && value.length <= type.maxLength && type.pattern.test(value);
    return fits && !HALF_CHARACTER.test(value) ? value : undefined;
  }
  if ('fields' in type) return isRecord(value) ? fieldsOf(type.fields, value, `${path}.`, walk) : undefined;
  if (!Array.isArray(value) || value.length > type.maxItems) return undefined;
  const items = Array.from(value, (item) => valueOf(type.list, item, path, walk));
  return items.every((item) => item !== undefined) ? items : undefined;
}

/** Each declared field by its dotted path, with the type of its value or, for a list, of its items. */
export function declaredFields(types: FieldTypes, prefix = ''): { path: string; type: ValueType }[] {
  return Object.entries(types).flatMap(([field, outer]) => {
    const path = prefix + field;
    let type = outer;
    while (typeof type === 'object' && 'list' in type) type = type.list;
    const nested =
      typeof type === 'object' && 'fields' in type ? declaredFields(type.fields, `${path}.`) : [];
    return [{ path, type }, ...nested];
  });
}

/** Every path that `project` can report as dropped. */
export function declaredPaths(types: FieldTypes): string[] {
  return declaredFields(types).map(({ path }) => path);
}

function within([lowest, highest]: [number, number], value: unknown): number | undefined {
  return typeof value === 'number' && value >= lowest && value <= highest ? value : undefined;
}

function dateOf(value: unknown): string | undefined {
  const text = value instanceof Date ? value.toISOString() : value;
  return typeof text === 'string' && ISO_DATE.test(text) && !Number.isNaN(Date.parse(text))
    ? text
    : undefined;
}
