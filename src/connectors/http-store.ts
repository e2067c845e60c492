import { z } from 'zod';
import type { ConfigOf } from '../config/connectors.ts';
import { bearer, call, type HttpAnswer, under } from './http.ts';
import type { DataStore, Selector, Declaration } from './kinds.ts';
import { termsFor } from './selector.ts';

const Found = z.object({ count: z.int().min(0) });

/** Any store behind `POST /search` and `POST /delete`, which both take the parts of the selector that it knows. */
export function httpStore(
  { url, token, selectsBy }: ConfigOf<'http-store'>,
  { name, root }: Declaration,
): DataStore {
  async function post(path: string, selector: Selector): Promise<HttpAnswer> {
    const parts = termsFor(name, selectsBy, selector).map(([part]) => [part, selector[part]] as const);
    const body = { ...Object.fromEntries(parts), since: selector.since, until: selector.until };
    return call(name, under(url, path), { method: 'POST', headers: bearer(token, root), body });
  }
  return {
    selectsBy,
    count: async (selector) => (await post('/search', selector)).as(Found).count,
    async remove(selector) {
      await post('/delete', selector);
    },
  };
}
