import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Config } from '../../src/config/config.ts';
import { suggestPolicy } from '../../src/traces/suggest/suggest.ts';
import { folderWith } from '../support/folder.ts';
import { lines, SOURCES } from './vendors.ts';

async function draftOf(calls) {
  const records = calls.map((call, index) =>
    SOURCES.GenAI({ text: `trace ${index}`, result: null, ...call }),
  );
  const { draft } = await suggestPolicy([join(folderWith({ 'a.jsonl': lines(records) }), 'a.jsonl')]);
  return { policy: draft.toJS(), text: draft.toString() };
}

test('a draft is a valid policy with a type for each field, and shows none of their values', async () => {
  const args = {
    to: 'ann@example.com',
    body: 'Your parcel is on its way.',
    copies: 37,
    zip: 94117,
    plan: 'gold',
    urgent: true,
  };
  const { policy, text } = await draftOf([
    { name: 'send_mail', args, result: 'Error: ann is unknown' },
    { name: 'get_order', args: { id: 'o-4471' }, result: { status: 'shipped', date: '2026-01-31' } },
  ]);
  expect(Config.safeParse(policy).success).toBe(true);
  expect(policy.tools).toEqual({
    get_order: { effect: 'read', args: { id: 'pseudonym' }, result: { status: 'pseudonym', date: 'date' } },
    send_mail: {
      effect: 'write',
      identity: ['to', 'copies', 'zip', 'plan', 'urgent'],
      failsWhen: '^Error',
      args: {
        to: { pseudonym: 'email' },
        body: 'prose',
        copies: { int: [0, 1000] },
        zip: { pseudonym: 'number' },
        plan: 'pseudonym',
        urgent: 'bool',
      },
      result: {},
    },
  });
  expect(text).not.toMatch(/ann\b|parcel|37|94117|gold|4471|shipped|2026/);
});

test('names that are data are left out: the keys of a map, and a tool named after a customer', async () => {
  const { policy, text } = await draftOf([
    { name: 'list_balances', args: { 'ann@example.com': 1 }, result: { total: 3, alice: 1, card_4242: 2 } },
    { name: 'list_balances', args: {}, result: { total: 3, bob: 3 } },
    { name: 'use 4eC39HqLyjWDarjtT1zdp7dc', args: {} },
    { name: 'mail ann@example.com', args: {} },
    { name: 'sk-live-4eC39HqLyjWDarjtT1zdp7dc', args: {} },
  ]);
  expect(policy.tools).toEqual({
    list_balances: { effect: 'read', args: {}, result: { total: { int: [0, 100] } } },
  });
  expect(text).not.toMatch(/ann@|alice|bob|4242|sk-live/);
});
