import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Config } from '../../src/config/config.ts';
import { suggestPolicy } from '../../src/traces/suggest/suggest.ts';
import { call } from '../store/app.ts';
import { folderWith } from '../support/folder.ts';
import { lines, SOURCES } from './vendors.ts';

const MINUTE = 60_000;

async function draftOf(records) {
  return (await suggestPolicy([join(folderWith({ 'a.jsonl': lines(records) }), 'a.jsonl')])).draft.toJS();
}

function refundAt(minute: number, more = {}) {
  const started_at = Date.UTC(2026, 0, 1) + minute * MINUTE;
  return call('c-1', { name: 'refund', effect: 'write', args: { amount: 70 }, started_at, ...more });
}

test("limits are drafted from one agent's busiest stretch, wherever that falls", async () => {
  // Twelve calls straddle the hour, amid a quiet day.
  const burst = Array.from({ length: 12 }, (_, n) => refundAt(57 + n / 2));
  const quiet = Array.from({ length: 40 }, (_, n) => refundAt(200 + 30 * n));
  const noTraffic = burst.flatMap(() => [
    refundAt(60, { refused: 'halt' }),
    refundAt(60, { agent: 'other' }),
  ]);
  expect((await draftOf([...quiet, ...burst, ...burst, ...noTraffic])).tools).toEqual({
    refund: {
      limit: [
        { calls: 50, per: '10m' },
        { sum: 'amount', max: 5000, per: '1h' },
      ],
      observe: 'limit',
    },
  });
});

test("a draft from a vendor's spans limits its writes, and adds up only a field that every call has", async () => {
  const spans = (name: string, argsOf) =>
    [1, 2, 3, 4, 5].map((n) => SOURCES.GenAI({ text: `${name} ${n}`, name, args: argsOf(n), result: null }));
  const policy = await draftOf([
    ...spans('pay', () => ({ amount: 100 })),
    ...spans('refund', (n) => (n > 1 ? { amount: 100 } : {})),
    ...spans('get_total', () => ({ amount: 100 })),
  ]);
  expect(Config.safeParse(policy).error).toBeUndefined();
  expect(Object.values(policy.tools).map(({ limit }) => limit)).toEqual([
    undefined,
    [
      { calls: 20, per: '10m' },
      { sum: 'amount', max: 2000, per: '1h' },
    ],
    { calls: 20, per: '10m' },
  ]);
});
