import type { Description, Operation } from '../../src/config/openapi/read.ts';
import { isRecord, scalarText } from '../../src/data.ts';
import { InputError } from '../../src/errors.ts';
import { declared } from '../../src/names.ts';
import { type Call, json, type Reply } from '../stub.ts';
import { ID_FIELDS, withOwnIds } from './own-ids.ts';
import { sampleOf } from './sample.ts';

const MAX_VALUES = 200_000;
const NEXT_PAGE = /^(next|next_?(page)?_?(page|cursor|token|ur[il]|link)|@odata\.nextLink)$/i;
const HAS_MORE = /^has_?(more|next_?(page)?)$/i;

type Fields = Record<string, unknown>;

/**
 * What a described service answers during one run. A reply starts as the description's example, and is then
 * made to agree with the call and with earlier calls, so that an agent which checks its work can find it.
 */
export class Replies {
  readonly #description: Description;
  /** What each POST has made, by its path. */
  readonly #made = new Map<string, Fields[]>();
  readonly #posts = new Map<Operation, number>();

  constructor(description: Description) {
    this.#description = description;
  }

  to(operation: Operation, call: Call): Reply {
    const { status, mediaType, example, schema } = operation.success();
    if (mediaType === undefined || status === 204) return { status, headers: {}, text: '' };
    if (!mediaType.includes('json'))
      return { status, headers: { 'content-type': mediaType }, text: scalarText(example) ?? '' };
    const body = asLastPage(example ?? sampleOf(schema, this.#description.resolve));
    return json(this.#fitted(body, operation, call), status);
  }

  #fitted(body: unknown, operation: Operation, call: Call): unknown {
    const [, parent = '', last = ''] = /^(.*)\/([^/]*)$/.exec(bare(call.path)) ?? [];
    const isItem = /\/:\w+(\.json)?$/.test(operation.path);
    if (operation.method === 'GET' && !isItem) return this.#listed(body, operation, call);
    if (!isRecord(body)) return body;
    const sent = { ...call.params, ...(isRecord(call.body) && call.body) };
    if (isItem) {
      const known = this.#made
        .get(parent)
        ?.find((one) => ID_FIELDS.some((id) => scalarText(one[id]) === last));
      if (known) return Object.assign(known, echoing(known, sent));
      const field =
        ID_FIELDS.find((id) => id in body && operation.path.toLowerCase().replace(/.*:/, '').includes(id)) ??
        'id';
      return echoing(body, { [field]: Object.values(call.params).at(-1), ...sent });
    }
    if (operation.method !== 'POST') return echoing(body, sent);
    const earlier = this.#posts.get(operation) ?? 0;
    this.#posts.set(operation, earlier + 1);
    // In `/orders/:id/refunds`, the id is the order's.
    const ownFields = Object.entries(sent).filter(
      ([name]) => !(name in call.params && ID_FIELDS.includes(name)),
    );
    const made = echoing(withOwnIds(body, earlier), Object.fromEntries(ownFields));
    this.#made.set(bare(call.path), [...(this.#made.get(bare(call.path)) ?? []), made]);
    return made;
  }

  /** A list starts with what was posted to its path, and is narrowed by each query parameter that names a field. */
  #listed(body: unknown, operation: Operation, { path, query }: Call): unknown {
    // A parameter with fixed choices, such as `state=all`, is not compared with a field.
    const filters = operation.inputs().filter((one) => one.in === 'query' && !one.schema.enum);
    const isWanted = (item: unknown): boolean =>
      filters.every(({ name }) => {
        const [wanted, held] = [query[name], isRecord(item) ? fieldOf(item, name) : undefined].map(
          scalarText,
        );
        return wanted === undefined || held === undefined || wanted === held;
      });
    const list = (items: unknown[]): unknown[] =>
      [...(this.#made.get(bare(path)) ?? []).toReversed(), ...items].filter(isWanted);
    if (Array.isArray(body)) return list(body);
    if (!isRecord(body) || ID_FIELDS.some((id) => id in body)) return body;
    const [key, items] = Object.entries(body).find(([, value]) => Array.isArray(value)) ?? [];
    return key !== undefined && Array.isArray(items) ? { ...body, [key]: list(items) } : body;
  }
}

function bare(path: string): string {
  return path.replace(/(\.json|\/)$/, '');
}

/** Twilio takes `MessagingServiceSid`, and answers with `messaging_service_sid`. */
function fieldOf(fields: Fields, name: string): unknown {
  const folded = (text: string): string => text.replaceAll(/[_-]/g, '').toLowerCase();
  return declared(fields, name) ?? Object.entries(fields).find(([key]) => folded(key) === folded(name))?.[1];
}

/** Gives each plain field the value that the call sent under its name. A form sends numbers as text. */
function echoing(body: Fields, sent: Fields): Fields {
  const entries = Object.entries(body).map(([name, held]) => {
    const value = fieldOf(sent, name);
    const text = scalarText(value);
    if (name === 'metadata' && isRecord(value)) return [name, value];
    if (text === undefined || (typeof held === 'object' && held !== null)) return [name, held];
    if (typeof held === 'number') return [name, Number.isFinite(Number(text)) ? Number(text) : held];
    return [name, typeof held === 'boolean' ? text === 'true' : held === null ? value : text];
  });
  return Object.fromEntries(entries);
}

/** A copy with no pointer to a next page, which an agent would follow for ever. */
export function asLastPage(body: unknown): unknown {
  let values = 0;
  function copy(value: unknown, depth: number): unknown {
    if (++values > MAX_VALUES || depth > 200)
      throw new InputError('An example in the OpenAPI description is too large. Give its route a `reply`.');
    if (Array.isArray(value)) return value.map((item) => copy(item, depth + 1));
    if (!isRecord(value)) return value;
    const entries = Object.entries(value).map(([key, inner]) => [
      key,
      NEXT_PAGE.test(key) ? null : HAS_MORE.test(key) ? false : copy(inner, depth + 1),
    ]);
    return Object.fromEntries(entries);
  }
  return copy(body, 0);
}
