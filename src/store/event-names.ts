import type { Store } from './database.ts';

/** Few enough that a page keeps no lease waiting. */
const PAGE_EVENTS = 1000;

/** Looks for an agent's event with one of these pseudonyms as its name, a page at a time from the newest. */
export async function* searchEventNames(
  store: Store,
  agent: string,
  pseudonyms: readonly string[],
): AsyncGenerator<{ isFound: boolean; oldest: number }> {
  for (let before = Number.MAX_SAFE_INTEGER; before > 0;) {
    const earlier = store.selectFrom('events').select('started_at').where('started_at', '<', before);
    const edge = await earlier.orderBy('started_at', 'desc').limit(1).offset(PAGE_EVENTS).executeTakeFirst();
    const oldest = edge?.started_at ?? 0;
    const found = await earlier
      .where('started_at', '>=', oldest)
      .where('agent', '=', agent)
      .where((eb) => eb.or(pseudonyms.map((name) => eb('body', 'like', `%"name":"${name}"%`))))
      .limit(1)
      .executeTakeFirst();
    yield { isFound: found !== undefined, oldest };
    before = oldest;
  }
}
