// A tool's arguments over HTTP: the query, the body and the path's parameters together.
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { Busboy } from '@fastify/busboy';
import qs from 'qs';
import { isRecord, jsonOrText } from '../../data.ts';
import { exactNumber } from '../../json.ts';
import { declared } from '../../names.ts';
import type { ToolPolicy } from '../../policy/policy.ts';
import type { ValueType } from '../../policy/value-types.ts';
import { MAX_READ_BYTES, type Received } from '../bodies.ts';
import { headerOf } from '../headers.ts';

type Fields = Record<string, unknown>;

/** A request's fields, by where they were sent. */
export type Sources = Record<'query' | 'body' | 'path', Fields>;

/**
 * By default the parser drops the fields past the thousandth, and reads `a[3]` and `a[7]` as `a[0]`. Two different
 * writes would look alike.
 */
const FORM = { parameterLimit: Infinity, depth: 20, arrayLimit: 1000, allowSparse: true, plainObjects: true };
const NUMBER = /^-?\d+(\.\d+)?$/;

export type BodyFormat = 'json' | 'form' | 'multipart' | 'other';

export function formatOf({ headers, content, start }: Received): BodyFormat {
  const type = headerOf(headers, 'content-type').toLowerCase();
  if (type.startsWith('multipart/form-data')) return 'multipart';
  // curl and Python's urllib label JSON as a form unless they are told otherwise.
  if (/^\s*[{[]/.test((content ?? start).toString('utf8', 0, 256))) return 'json';
  return type.includes('x-www-form-urlencoded') ? 'form' : 'other';
}

export async function sourcesOf(
  tool: ToolPolicy | undefined,
  params: Fields,
  received: Received,
): Promise<Sources> {
  const typed = (fields: Fields): Fields => typedFields(tool?.args ?? {}, fields);
  const format = formatOf(received);
  const body =
    format === 'multipart' ? typed(await partsOf(received)) : fieldsOf(received.content, format, typed);
  return { query: received.query ? typed(qs.parse(received.query, FORM)) : {}, body, path: typed(params) };
}

/** No field hides another: beside the path's `id`, the body's is `body_id`. */
export function argumentsOf<T>(sources: Record<keyof Sources, Record<string, T>>): Record<string, T> {
  const args = new Map<string, T>();
  for (const source of ['path', 'body', 'query'] as const) {
    for (const [given, value] of Object.entries(sources[source])) {
      let name = given;
      while (args.has(name)) name = `${source}_${name}`;
      args.set(name, value);
    }
  }
  return Object.fromEntries(args);
}

/** A body that has no fields is the one argument `body`. Bytes stand there as their digest. */
function fieldsOf(
  content: Buffer | undefined,
  format: BodyFormat,
  typed: (fields: Fields) => Fields,
): Fields {
  if (!content || content.length === 0) return {};
  if (!isUtf8(content)) return { body: createHash('sha256').update(content).digest('hex') };
  const text = content.toString().replace(/^\uFEFF/, '');
  if (format === 'form') return typed(qs.parse(text, FORM));
  const data = format === 'json' ? jsonOrText(text) : text;
  return isRecord(data) ? data : { body: data };
}

/** A file stands as its digest. Of a body that is past the limit, these are the parts that end before it. */
function partsOf({ headers, content, start }: Received): Promise<Fields> {
  return new Promise((resolve) => {
    const parts = new URLSearchParams();
    const finish = (isSound: boolean): void => {
      const unread = content && !isSound ? fieldsOf(content, 'other', (fields) => fields) : {};
      resolve({ ...qs.parse(parts.toString(), FORM), ...unread });
    };
    try {
      const type = headerOf(headers, 'content-type');
      new Busboy({ headers: { 'content-type': type }, limits: { fieldSize: MAX_READ_BYTES } })
        .on('field', (name, value) => parts.append(name, value))
        .on('file', (name, file) => {
          const hash = createHash('sha256');
          file.on('data', (chunk: Buffer) => hash.update(chunk)).on('error', () => hash.destroy());
          file.on('end', () => hash.destroyed || parts.append(name, hash.digest('hex')));
        })
        .on('error', () => finish(false))
        .on('finish', () => finish(true))
        .end(content ?? start);
    } catch {
      // It names no boundary.
      finish(false);
    }
  });
}

/** A form has only text, so a field becomes what the policy declares, if it spells that. */
function typedFields(types: Record<string, ValueType>, fields: Fields): Fields {
  return Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [name, typedValue(declared(types, name), value)]),
  );
}

function typedValue(type: ValueType | undefined, value: unknown): unknown {
  if (type === 'bool' && typeof value === 'string' && /^(true|false)$/i.test(value)) return /^t/i.test(value);
  if (typeof type !== 'object') return value;
  if ('fields' in type) return isRecord(value) ? typedFields(type.fields, value) : value;
  if ('list' in type) return [value].flat().map((item) => typedValue(type.list, item));
  if ('enum' in type) return type.enum.find((member) => String(member) === value) ?? value;
  const isNumber = ('int' in type || 'number' in type) && typeof value === 'string' && NUMBER.test(value);
  return isNumber ? exactNumber(value) : value;
}
