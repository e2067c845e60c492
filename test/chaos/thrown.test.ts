import { expect, test } from 'vitest';
import { describeThrown } from '../../src/chaos/thrown.ts';

test('the place of an error is never taken from a stack that its message quotes', () => {
  const error = new Error('The service said:\n    at handler (/srv/app/other.js:99:1)');
  expect(describeThrown(error)).toBe('Error at test/chaos/thrown.test.ts:5');
});
