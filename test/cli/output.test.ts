import { expect, onTestFinished, test, vi } from 'vitest';
import { tell } from '../../src/cli/output.ts';
import { inert } from '../../src/wording.ts';

test('progress that goes to a pipe has no colour', () => {
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  tell('\u001B[32m✓\u001B[39m halt');
  expect(write.mock.calls).toEqual([['✓ halt\n']]);
});

test.each([
  ['moves the cursor', 'a\u001B[2Jb', 'a [2Jb'],
  ['forges a line', 'a\r\nb', 'a  b'],
  ['reorders a line', 'a\u202Eb', 'a b'],
])("someone else's text that %s is shown inert", (_, text, shown) => {
  expect(inert(text)).toBe(shown);
});
