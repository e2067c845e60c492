import { z } from 'zod';
import type { ConfigOf } from '../config/connectors.ts';
import { bearer, call, type HttpAnswer, under } from './http.ts';
import type { DataStore, Selector, Site } from './kinds.ts';

const Found = z.object({ count: z.int().min(0) });

/** Any store behind `POST /search` and `POST /delete`, which both take the selector. */
export function httpStore({ url, token }: ConfigOf<'http-store'>, { name, root }: Site): DataStore {
  const post = (path: string, body: Selector): Promise<HttpAnswer> =>
    call(name, under(url, path), { method: 'POST', headers: bearer(token, root), body });
  return {
    selectsBy: ['subject'],
    count: async (selector) => (await post('/search', selector)).as(Found).count,
    async remove(selector) {
      await post('/delete', selector);
    },
  };
}
