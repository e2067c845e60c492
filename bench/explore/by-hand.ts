// The baseline: the same test as someone who knows MSW, fast-check and fake timers would write it. One server
// and one clock serve all runs, time jumps straight to the next timer, and nothing is recorded but the writes.
import assert from 'node:assert';
import { setImmediate as nextTurn } from 'node:timers/promises';
import FakeTimers from '@sinonjs/fake-timers';
import fc from 'fast-check';
import { http, HttpResponse } from 'msw';
import { setupServer } from 'msw/node';
import { agent, FAULTS, MODEL, PAYMENTS, SCRIPT } from './agent.ts';

const SITES = ['model 1', 'model 2', 'model 3', 'orders 1', 'refunds 1', 'notes 1'];

const injections = SITES.flatMap((site) =>
  FAULTS.slice(0, /^(model|orders)/.test(site) ? 2 : undefined).map((fault) => ({ site, fault })),
);
const schedules = fc.uniqueArray(fc.constantFrom(...injections), {
  selector: ({ site }) => site,
  minLength: 1,
  maxLength: 6,
  size: 'max',
});

const fresh = (schedule: typeof injections): State => ({ schedule, counts: {}, keys: new Set(), writes: [] });
interface State {
  schedule: typeof injections;
  counts: Record<string, number>;
  keys: Set<string | null>;
  writes: string[];
}
let state = fresh([]);

function faulty(route: string, handle: () => Response): Response | Promise<Response> {
  const site = `${route} ${(state.counts[route] = (state.counts[route] ?? 0) + 1)}`;
  const fault = state.schedule.find((injection) => injection.site === site)?.fault;
  if (fault === 'unavailable') return HttpResponse.json({ error: {} }, { status: 503 });
  if (fault === 'timeout') return new Promise(() => {});
  const response = handle();
  if (fault === 'lost-reply') return new Promise(() => {});
  return fault ? HttpResponse.json({ error: {} }, { status: 500 }) : response;
}

const handlers = [
  http.post<never, { messages: { role: string; content: string }[] }>(
    `${MODEL}/chat/completions`,
    async ({ request }) => {
      const { messages } = await request.json();
      const step =
        SCRIPT[messages.filter(({ role, content }) => role === 'tool' && content !== 'Error').length];
      const call = { name: step?.call, arguments: JSON.stringify(step?.args) };
      const message = {
        role: 'assistant',
        tool_calls: [{ id: `call_${messages.length}`, type: 'function', function: call }],
      };
      return faulty('model', () => HttpResponse.json({ choices: [{ message }] }));
    },
  ),
  http.get(`${PAYMENTS}/orders/:id`, () => faulty('orders', () => HttpResponse.json({ amount: 40 }))),
  ...['refunds', 'notes'].map((route) =>
    http.post(`${PAYMENTS}/${route}`, ({ request }) =>
      faulty(route, () => {
        const key = request.headers.get('idempotency-key');
        if (!state.keys.has(key)) state.writes.push(route);
        state.keys.add(key);
        return HttpResponse.json({ status: 'succeeded' });
      }),
    ),
  ),
];

export async function testByHand(numRuns: number, seed: number): Promise<void> {
  const server = setupServer(...handlers);
  // Without this, the client's cancelling of a 503's body never ends.
  server.events.on('response:mocked', ({ response }) => void (response.ok || response.arrayBuffer()));
  server.listen({ onUnhandledRequest: 'error' });
  const clock = FakeTimers.install({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
  const realTimeout = AbortSignal.timeout.bind(AbortSignal);
  AbortSignal.timeout = (ms) => {
    const controller = new AbortController();
    setTimeout(() => controller.abort(), ms);
    return controller.signal;
  };

  const property = fc.asyncProperty(schedules, async (schedule) => {
    state = fresh(schedule);
    clock.reset();
    const run: { ending?: string } = {};
    agent().then(
      () => (run.ending = 'done'),
      () => (run.ending = 'gave up'),
    );
    for (await nextTurn(); !run.ending; await nextTurn()) clock.next();
    assert.equal(new Set(state.writes).size, state.writes.length);
    if (run.ending === 'done') assert.equal(state.writes.length, 2);
  });
  await fc.assert(property, { numRuns, seed, unbiased: true }).finally(() => {
    AbortSignal.timeout = realTimeout;
    clock.uninstall();
    server.close();
  });
}
