import type { Pseudonymizer } from './keyring.ts';
import type { FieldTypes, ValueType } from './value-types.ts';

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

const ISO_DATE = /^\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:\d\d)?)?$/;

/**
 * Builds the storable form of `raw`. It walks the policy and not the data, so the cost is bounded by the
 * policy and nothing undeclared can be copied. It never throws, even if a getter does.
 */
export function project(types: FieldTypes, raw: unknown, pseudonyms: Pseudonymizer): Projection {
  const projection: Projection = { values: {}, dropped: [], undeclared: 0 };

  function fieldsOf(fieldTypes: FieldTypes, source: unknown, prefix: string): StoredFields {
    const values: StoredFields = {};
    if (!isRecord(source)) {
      if (source !== undefined && source !== null) projection.undeclared++;
      return values;
    }
    projection.undeclared += Object.keys(source).filter((key) => !Object.hasOwn(fieldTypes, key)).length;
    for (const [field, type] of Object.entries(fieldTypes)) {
      const path = prefix + field;
      try {
        const value = source[field];
        if (value === undefined) continue;
        const stored = valueOf(type, value, path);
        if (stored === undefined) projection.dropped.push(path);
        else values[field] = stored;
      } catch {
        projection.dropped.push(path);
      }
    }
    return values;
  }

  function valueOf(type: ValueType, value: unknown, path: string): StoredValue | undefined {
    if (value === null) return null;
    if (type === 'bool') return typeof value === 'boolean' ? value : undefined;
    if (type === 'date') return dateOf(value);
    if (type === 'pseudonym' || type === 'reference') {
      const text = scalarText(value);
      return text === undefined ? undefined : pseudonyms[type](text);
    }
    if ('int' in type) return Number.isInteger(value) ? within(type.int, value) : undefined;
    if ('number' in type) return within(type.number, value);
    if ('enum' in type) return type.enum.find((member) => member === value);
    if ('pattern' in type) {
      const fits = typeof value === 'string' && value.length <= type.maxLength && type.pattern.test(value);
      return fits ? value : undefined;
    }
    if ('fields' in type) return isRecord(value) ? fieldsOf(type.fields, value, `${path}.`) : undefined;
    if (!Array.isArray(value) || value.length > type.maxItems) return undefined;
    const items = Array.from(value, (item) => valueOf(type.list, item, path));
    return items.every((item) => item !== undefined) ? items : undefined;
  }

  try {
    projection.values = fieldsOf(types, raw, '');
  } catch {
    // Only a proxy can refuse to list its keys.
    projection.undeclared++;
  }
  projection.dropped = [...new Set(projection.dropped)];
  return projection;
}

/** Every path that `project` can report as dropped. */
export function declaredPaths(types: FieldTypes): string[] {
  return Object.entries(types).flatMap(([field, outer]) => {
    let type = outer;
    while (typeof type === 'object' && 'list' in type) type = type.list;
    const nested = typeof type === 'object' && 'fields' in type ? declaredPaths(type.fields) : [];
    return [field, ...nested.map((path) => `${field}.${path}`)];
  });
}

/** A scalar as text, so that 7 and "7" get one pseudonym. */
export function scalarText(value: unknown): string | undefined {
  if (typeof value === 'string') return value;
  const isScalar = typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean';
  return isScalar ? String(value) : undefined;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value at a dotted path, such as `order.id`. */
export function valueAt(source: unknown, path: string): unknown {
  return path
    .split('.')
    .reduce<unknown>(
      (value, key) => (typeof value === 'object' && value !== null ? Reflect.get(value, key) : undefined),
      source,
    );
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
