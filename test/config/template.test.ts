import { expect, test } from 'vitest';
import { expand, fill, referencesIn } from '../../src/template.ts';

test("a script's own substitutions, and unknown variables, stay as they are", () => {
  const script = 'echo $(date) $(cat a.txt) $(basename $(inputs.file)) $(HOME) $(constructor)';
  expect(referencesIn(script)).toEqual(['inputs.file']);
  expect(fill(script, () => 'x')).toBe('echo $(date) $(cat a.txt) $(basename x) $(HOME) $(constructor)');
  expect(expand(script, { HOME: '/h' })).toBe(script.replace('$(HOME)', '/h'));
});

test('a value that looks like a reference, or like a replacement pattern, stays text', () => {
  expect(expand('$(A) $(B)', { A: '$(B) $&', B: 'b' })).toBe('$(B) $& b');
});
