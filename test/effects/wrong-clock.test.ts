import { AsyncLocalStorage } from 'node:async_hooks';
import { Hono } from 'hono';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createGuard } from '../../src/guard/index.ts';
import { ServerClock } from '../../src/guard/server-clock.ts';
import { listenerOf } from '../../src/server/http.ts';
import { write } from '../../src/store/database.ts';
import { closeWindow } from '../../src/store/incidents.ts';
import { serving } from '../gateway/sidecar.ts';
import { call, HOUR } from '../store/app.ts';
import { openShop } from './shop.ts';

async function reviewNow(fb) {
  const id = await fb.incident();
  await write(fb.store, (tx) => closeWindow(tx, id));
  return fb.review(id);
}

test.each([HOUR / 12, -48 * HOUR])(
  'a wrong clock, off by %d ms, keeps no write of a guard from the review',
  async (skewMs) => {
    const fb = await openShop({ agents: { bot: { leaseFor: '3s' } } });
    const { token } = await fb.api('POST tokens', { name: 'bot', role: 'agent', agent: 'bot' });
    const [skew, now, sent] = [new AsyncLocalStorage<number>(), Date.now, []];
    vi.spyOn(Date, 'now').mockImplementation(() => now() + (skew.getStore() ?? 0));
    const app = new Hono().all('*', async (c) => {
      sent.push(...((await c.req.raw.clone().json()).events ?? []));
      return fb.app.fetch(c.req.raw, {});
    });
    const url = await serving(listenerOf(app));
    onTestFinished(() => void vi.restoreAllMocks());

    await skew.run(skewMs, async () => {
      const guard = createGuard({
        agent: 'bot',
        project: fb.root,
        server: { url, token },
      });
      const refund = guard.tool('refund', async () => ({}));
      await guard.run({ workId: 'job', input: {} }, () =>
        refund({ order: 'o-1' }).then(() => refund({ order: 'o-1' })),
      );
      await guard.close();
    });
    expect(sent.filter(({ started_at }) => Math.abs(started_at - now()) > 60_000)).toEqual([]);
    expect((await reviewNow(fb)).totals).toMatchObject({ writes: 2 });
  },
);

test('writes from a wrong clock that nobody corrected are listed, in their order', async () => {
  const fb = await openShop();
  const now = Date.now();
  const at = (aheadMs) => call('c-1', { name: 'refund', started_at: now + aheadMs });
  const [first, second] = await fb.add(at(HOUR), at(HOUR + 500));
  const { effects } = await reviewNow(fb);
  expect(effects.map(({ trace }) => trace)).toEqual([first, second]);
  expect(effects[1].at - effects[0].at).toBe(500);
});

test('a sender with a wrong clock drags no other write of its batch out of the window', async () => {
  const fb = await openShop();
  const at = (aheadMs) => call('c-1', { name: 'refund', started_at: Date.now() + aheadMs });
  await fb.add(at(-1000), at(HOUR), at(1000 * HOUR));
  expect((await reviewNow(fb)).totals).toMatchObject({ writes: 3 });
});

test('a slow answer is not taken for a wrong clock, and a clock that was set right is trusted again', () => {
  const [clock, events] = [new ServerClock(), [call('c-1')]];
  clock.note(Date.now() - 20_000, 20_000);
  expect(clock.date(events)).toEqual(events);
  clock.note(Date.now() - HOUR, 1);
  expect(clock.date(events)).not.toEqual(events);
  clock.note(Date.now(), 1);
  expect(clock.date(events)).toEqual(events);
});
