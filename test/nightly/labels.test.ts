import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'csv-stringify/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readLabelFile } from '../../src/datasets/judges/label-file.ts';
import { cohensKappa, wilson } from '../../src/datasets/statistics.ts';
import { InputError } from '../../src/errors.ts';
import { folderWith } from '../support/folder.ts';

const label = fc.constantFrom('pass', 'fail', 'tie');
const notes = fc.string({ unit: fc.constantFrom('a', 'é', ' ', ',', ';', '\t', '|', '"', '\n', '{') });

test('a table reads the same however a spreadsheet saved it', () => {
  const file = join(folderWith(), 'labels.csv');
  const saved = fc.record({
    rows: fc.array(fc.record({ human: label, judge: label, notes }), { minLength: 1 }),
    columns: fc.shuffledSubarray(['id', 'human', 'judge', 'notes'], { minLength: 4 }),
    title: fc.option(notes),
    isUpperCase: fc.boolean(),
    dialect: fc.record({
      delimiter: fc.constantFrom(',', ';', '\t'),
      record_delimiter: fc.constantFrom('windows', 'unix', 'mac'),
      quoted: fc.boolean(),
      bom: fc.boolean(),
    }),
  });
  fc.assert(
    fc.property(saved, ({ rows, columns, title, isUpperCase, dialect }) => {
      const items = rows.map((row, id) => ({ ...row, id: String(id) }));
      const body = items.flatMap((item) => [columns.map((column) => item[column]), ['', '', '', '']]);
      const table = [...(title === null ? [] : [[title]]), columns, ...body];
      const text = stringify(table, { ...dialect, quoted_match: /\n/ });
      writeFileSync(file, isUpperCase ? text.toUpperCase() : text);
      expect(readLabelFile(file)).toMatchObject(items.map(({ id, human, judge }) => ({ id, human, judge })));
    }),
  );
});

test('any bytes under a header are read or refused, and never crash the reader', () => {
  const file = join(folderWith(), 'labels.csv');
  const outcomeOf = () => {
    try {
      return readLabelFile(file).length > 0;
    } catch (error) {
      return error instanceof InputError && /labels\.csv:\d+: /.test(error.message);
    }
  };
  fc.assert(
    fc.property(
      fc.constantFrom('', 'id,human,judge\n', '{"id":'),
      fc.oneof(notes, fc.string({ unit: 'binary' })),
      (start, rest) => {
        writeFileSync(file, start + rest);
        expect(outcomeOf()).toBe(true);
      },
    ),
  );
});

test('kappa is one less the ratio of seen disagreement to that of every cross pairing', () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(label, label), { minLength: 1 }), (pairs) => {
      const seen = pairs.filter(([a, b]) => a !== b).length / pairs.length;
      const crossed = pairs.flatMap(([a]) => pairs.filter(([, b]) => a !== b)).length / pairs.length ** 2;
      const [kappa, expected] = [cohensKappa(pairs), 1 - seen / crossed];
      expect(kappa === null).toBe(crossed === 0);
      expect(kappa ?? 0).toBeCloseTo(expected || 0, 10);
    }),
  );
});

test('each end of a Wilson interval is the share from which the result is 1.96 standard errors away', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 1e6 }), fc.integer({ min: 1, max: 1e6 }), (passes, failures) => {
      const trials = passes + failures;
      const errorsFrom = (share) => (passes / trials - share) / Math.sqrt((share * (1 - share)) / trials);
      const { low, high } = wilson(passes, trials);
      expect([errorsFrom(low), errorsFrom(high)]).toEqual([
        expect.closeTo(1.96, 3),
        expect.closeTo(-1.96, 3),
      ]);
    }),
  );
});
