// The one place where what a person typed becomes an id.
import { InputError, NotFoundError } from '../errors.ts';
import { declared } from '../names.ts';
import type { Store } from '../store/database.ts';
import { idsBeginning, type IdTable } from '../store/ids.ts';

const HEX_START = /^[0-9a-f]{4,}$/;

const KINDS: Record<IdTable, { table: IdTable; noun: string; prefix: string; digits: number }> = {
  incidents: { table: 'incidents', noun: 'incident', prefix: 'inc-', digits: 10 },
  traces: { table: 'traces', noun: 'trace', prefix: '', digits: 32 },
  cases: { table: 'cases', noun: 'case', prefix: 'case-', digits: 12 },
  purges: { table: 'purges', noun: 'purge', prefix: 'purge-', digits: 10 },
  nights: { table: 'nights', noun: 'night', prefix: 'night-', digits: 10 },
};

/**
 * The id that some text names: in any letter case, with or without its prefix and a UUID's dashes, or by four or
 * more of its first digits. Text that is no such thing comes back as it is, for its route to refuse.
 */
export async function resolveId(store: Store, table: IdTable, typed: string): Promise<string> {
  const { noun, prefix, digits } = KINDS[table];
  const folded = typed.trim().toLowerCase();
  const hex = folded.slice(folded.startsWith(prefix) ? prefix.length : 0).replaceAll('-', '');
  if (!HEX_START.test(hex)) return typed;
  if (hex.length >= digits) return prefix + hex;
  const [id, other] = await idsBeginning(store, table, prefix + hex);
  if (other) throw new InputError(`More than one ${noun} begins with ${hex}. Give more of its id.`);
  if (!id) throw new NotFoundError(`There is no ${noun} whose id begins with ${hex}.`);
  return id;
}

/** What a route's `:id` names, where a part of that id is enough. A deletion takes the whole id. */
export function tableOfId(routeName: string): IdTable | undefined {
  const [, subject = ''] = /^(?:GET|POST) (\w+)\/:id\b/.exec(routeName) ?? [];
  return declared(KINDS, subject)?.table;
}
