// Two things with one id, or with one link, would make the writes to them look like a repeat.
import { isRecord, mapText } from '../../src/data.ts';

export const ID_FIELDS = ['id', 'sid', 'uuid', 'number', 'ts'];
const NAMED_ID = /[a-z](_id|I[dD])$/;
const LINK = /^(https?:\/)?\//;

type Fields = Record<string, unknown>;

/** An example of something that was made, changed to differ from the earlier ones in its ids and in its links. */
export function withOwnIds(body: Fields, earlier: number): Fields {
  if (earlier === 0) return body;
  const hasId = ID_FIELDS.some((field) => field in body);
  // With no `id`, it is in an envelope such as `data`, or is named like `message_id`.
  const isOwn = (name: string): boolean =>
    ID_FIELDS.includes(name) || name === 'key' || (!hasId && NAMED_ID.test(name));
  const renamed = new Map(
    Object.entries(body).flatMap(([name, id]) =>
      isOwn(name) ? [[String(id), String(advanced(id, earlier))]] : [],
    ),
  );
  const entries = Object.entries(body).map(([name, value]) => {
    if (isOwn(name)) return [name, advanced(value, earlier)];
    if (typeof value === 'string' || /^_?links$/.test(name))
      return [name, mapText(value, (text) => relinked(text, renamed))];
    return [name, !hasId && isRecord(value) ? withOwnIds(value, earlier) : value];
  });
  return Object.fromEntries(entries);
}

function advanced(id: unknown, by: number): unknown {
  if (typeof id === 'number') return id + by;
  if (typeof id !== 'string') return id;
  const [, stem = '', digits = ''] = /^(.*?)(\d{0,9})$/s.exec(id) ?? [];
  return stem + String(Number(digits) + by).padStart(digits.length, '0');
}

/** Only the last id in a link is the thing's own. */
function relinked(text: string, renamed: Map<string, string>): string {
  if (!LINK.test(text)) return text;
  const parts = text.split(/([/?#={]|\.json)/);
  const at = parts.findLastIndex((part) => part !== '' && renamed.has(part));
  return parts.map((part, place) => (place === at ? renamed.get(part) : part)).join('');
}
