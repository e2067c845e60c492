// Value types from JSON Schema, which is how MCP and OpenAPI describe a tool.
import { isRecord, recordsIn } from '../../data.ts';
import { type DraftType, isPersonal, wordsOf } from './draft-types.ts';

export type Schema = Record<string, unknown>;
export type Resolve = (schema: unknown) => Schema;

export interface Field {
  name: string;
  required: boolean;
  schema: Schema;
}

const MAX_NAME_LENGTH = 64;
const MAX_MEMBERS = 20;
const USUAL_BOUND = 1_000_000_000;
const PROSE_WORD =
  /^(text|body|message|content|contents|description|reason|note|notes|comment|title|subject|summary|prompt|query|observations)$/;
const SHAPES: Record<string, string> = { email: 'email', uuid: 'uuid', uri: 'url', url: 'url' };

export function fieldsIn(schema: Schema, resolve: Resolve): Field[] {
  const required = [schema.required].flat();
  return Object.entries(resolve(schema.properties)).map(([name, inner]) => ({
    name,
    required: required.includes(name),
    schema: resolve(inner),
  }));
}

/** @param depth How many levels of objects are opened. */
export function typesOf(fields: Field[], resolve: Resolve, depth: number): Record<string, DraftType> {
  return Object.fromEntries(
    fields.flatMap(({ name, schema }) => {
      const type = name && name.length <= MAX_NAME_LENGTH && typeOf(schema, wordsOf(name), resolve, depth);
      return type ? [[name, type]] : [];
    }),
  );
}

function typeOf(given: Schema, words: string[], resolve: Resolve, depth: number): DraftType | undefined {
  const choices = recordsIn(given.anyOf ?? given.oneOf ?? given.allOf).map(resolve);
  const schema = given.type ? given : (choices.find(({ type }) => type !== 'null') ?? given);
  const type = [schema.type].flat().find((one) => one !== 'null');
  const members = Array.isArray(schema.enum)
    ? schema.enum.filter((one) => /^(string|number)$/.test(typeof one))
    : [];
  if (members.length > 0 && members.length <= MAX_MEMBERS && !isPersonal(words)) return { enum: members };
  if (type === 'boolean') return 'bool';
  if (type === 'integer' || type === 'number') return numberType(schema, type === 'integer', words);
  if (type === 'string') return textType(schema, words);
  if (depth < 0) return undefined;
  if (type === 'array' && isRecord(schema.items)) {
    const items = resolve(schema.items);
    const list = items.type === 'array' || !items.type ? undefined : typeOf(items, words, resolve, depth);
    return list && { list };
  }
  const fields = depth > 0 ? typesOf(fieldsIn(schema, resolve), resolve, depth - 1) : {};
  return Object.keys(fields).length > 0 ? { fields } : undefined;
}

function numberType({ minimum, maximum }: Schema, isWhole: boolean, words: string[]): DraftType {
  if (isPersonal(words)) return { pseudonym: 'number' };
  const bound = (value: unknown): number | undefined =>
    Number.isSafeInteger(value) ? Number(value) : undefined;
  const range = [bound(minimum) ?? -USUAL_BOUND, bound(maximum) ?? 10 * USUAL_BOUND];
  return { [isWhole ? 'int' : 'number']: range.toSorted((a, b) => a - b) };
}

function textType({ format }: Schema, words: string[]): DraftType {
  if ((format === 'date' || format === 'date-time') && !isPersonal(words)) return 'date';
  const shape = typeof format === 'string' && Object.hasOwn(SHAPES, format) ? SHAPES[format] : undefined;
  if (shape) return { pseudonym: shape };
  return PROSE_WORD.test(words.at(-1) ?? '') ? 'prose' : 'pseudonym';
}
