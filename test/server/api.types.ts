// Never run. `npm run typecheck` reads it, and fails if one of these mistakes is no longer a type error.
import type { ApiClient } from '../../src/server/api-client.ts';
import { laneRoute, route } from '../../src/server/route.ts';

declare const api: ApiClient;
const params = { name: 'bot' };

const halted = await api('POST agents/:name/halt', { params, body: { scope: 'all' } });
halted.holder satisfies string;
// @ts-expect-error -- a field that the answer lacks
halted.owner satisfies string;
// @ts-expect-error -- a path that no route has
await api('GET agent/:name', { params });
// @ts-expect-error -- a method that the path lacks
await api('DELETE agents/:name', { params });
// @ts-expect-error -- no value for the path
await api('GET agents/:name');
// @ts-expect-error -- a value that the schema refuses
await api('POST agents/:name/halt', { params, body: { scope: 'reads' } });
// @ts-expect-error -- a field that the body lacks
await api('POST agents/:name/halt', { params, body: { scop: 'all' } });
// @ts-expect-error -- no body, where one is needed
await api('POST holds');
// @ts-expect-error -- no purpose
await api('GET traces', { query: { limit: 1 } });

// @ts-expect-error -- no right
route('GET things', { summary: 'List things', handle: () => ({}) });
// @ts-expect-error -- a route that takes no token has no caller
route('GET things', { summary: 'List things', right: 'none', handle: ({ caller }) => caller.name });
laneRoute('GET things', {
  summary: 'List things',
  right: 'none',
  // @ts-expect-error -- the lane has no metrics
  handle: ({ services }) => services.metrics,
});
