import fc from 'fast-check';
import { expect, test } from 'vitest';
import { boardOf } from '../../src/cli/drill/progress.ts';
import { hanging, wrappedRows } from '../../src/cli/incidents/fit.ts';

test('a proof wraps between words in its own column, or below its row where that is narrow', () => {
  const rows = [
    ['✓', 'rotate', 'issuer refuses the old key and accepts the new one.'],
    ['·', 'fix', ''],
  ];
  expect(wrappedRows(rows, 43)).toEqual([
    '  ✓  rotate  issuer refuses the old key and',
    '             accepts the new one.',
    '  ·  fix',
  ]);
  expect(wrappedRows(rows, 33)).toEqual([
    '  ✓  rotate',
    '      issuer refuses the old key',
    '      and accepts the new one.',
    '  ·  fix',
  ]);
});

test('a sentence hangs from its label in a terminal, and stays one line in a pipe', () => {
  const text = 'Fault: delete-traces, once the halt is in place.';
  expect(hanging('7 s  ', text, 35)).toBe('7 s  Fault: delete-traces, once the\n     halt is in place.');
  expect(hanging('7 s  ', text, undefined)).toBe(`7 s  ${text}`);
});

test('wrapping loses and splits no word, at any width', () => {
  const words = fc.array(fc.stringMatching(/^[a-z.()-]{1,40}$/));
  fc.assert(
    fc.property(words, fc.integer({ min: 1, max: 120 }), (proof, width) => {
      const shown = wrappedRows([['halt', proof.join(' ')]], width).join(' ');
      expect(shown.trim().split(/ +/)).toEqual(['halt', ...proof]);
    }),
    { seed: 1 },
  );
});

test.each([0, 50, 99, 100])('the live board fits the screen when %i of 100 steps have ended', (ended) => {
  const steps = Array.from({ length: 100 }, (_, n) => ({
    id: `step-${n}`,
    owner: 'on-call',
    state: n < ended ? 'verified' : 'pending',
    proof: 'A long proof. '.repeat(20),
  }));
  const board = boardOf(steps, { columns: 80, rows: 24 });
  expect(board.length).toBeLessThan(24);
  expect(Math.max(...board.map((line) => line.length))).toBe(80);
  expect(board.join('\n')).toContain(`step-${Math.min(ended, 99)} `);
});
