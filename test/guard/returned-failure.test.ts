import { expect, test } from 'vitest';
import { folderWith } from '../support/folder.ts';
import { newGuard } from './guarded.ts';

const POLICY = 'tools: { pay: { failsWhen: [{ field: ok, equals: false }, { field: error }] } }';

test.each([
  [{ is_error: true }, 'failed'],
  [{ status: 'error' }, 'failed'],
  [{ ok: false }, 'failed'],
  [{ error: 'The card was declined.' }, 'failed'],
  [{ error: 'socket hang up' }, 'timeout'],
  ["{'ok': False}", 'failed'],
  [{ ok: false, status: 504 }, 'timeout'],
  [{ error: { code: 502 } }, 'timeout'],
  [{ ok: false, status: 402 }, 'failed'],
  [{ ok: true, error: null }, 'ok'],
])('a tool that returns %j is recorded as %s, and its caller gets the same value', async (result, code) => {
  const { guard, recorded } = newGuard({}, folderWith({ 'firebreak.yaml': POLICY }));
  expect(await guard.tool('pay', async () => result)({})).toBe(result);
  expect(await recorded()).toMatchObject([{ name: 'pay', code }]);
});
