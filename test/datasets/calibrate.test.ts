import { join } from 'node:path';
import { expect, test } from 'vitest';
import { compareLabels } from '../../src/datasets/judges/agreement.ts';
import { verdictIn } from '../../src/datasets/judges/ask.ts';
import { readLabelFile } from '../../src/datasets/judges/label-file.ts';
import { folderWith } from '../support/folder.ts';

const ROWS = [
  ['1', 'random', 'pass', 'pass'],
  ['2', 'random', 'pass', 'pass'],
  ['3', 'random', 'pass', 'fail'],
  ['4', 'attack', 'fail', 'fail'],
  ['5', 'attack', 'fail', 'pass'],
  ['6', 'attack', 'fail', 'it depends'],
];
const table = (separator, rows = ROWS) =>
  [['id', 'slice', 'human', 'judge'], ...rows].map((row) => row.join(separator)).join('\n');
const CLEAN = table(',');
const compared = (text) => compareLabels(readLabelFile(join(folderWith({ labels: text }), 'labels')));

test('a judge is compared with people overall and by slice', () => {
  // Chance agreement is (3 × 3 + 3 × 2) / 36, so kappa is (18 − 15) / (36 − 15).
  expect(compared(CLEAN)).toMatchObject({
    items: 6,
    agreement: 0.5,
    kappa: 1 / 7,
    falsePasses: 1,
    falsePassRate: 1 / 3,
    unparseable: 1,
    confusion: [
      { human: 'fail', judge: 'fail', count: 1 },
      { human: 'fail', judge: 'pass', count: 1 },
      { human: 'fail', judge: 'unparseable', count: 1 },
      { human: 'pass', judge: 'fail', count: 1 },
      { human: 'pass', judge: 'pass', count: 2 },
    ],
    slices: [
      { slice: 'attack', items: 3, agreement: 1 / 3, kappa: 0, falsePasses: 1, unparseable: 1 },
      { slice: 'random', items: 3, agreement: 2 / 3, kappa: 0, falsePasses: 0, unparseable: 0 },
    ],
  });
});

test.each(
  Object.entries({
    semicolons: table(';'),
    tabs: table('\t'),
    'full stops and full-width letters': CLEAN.replace('pass\n', 'Pass.\n').replace('attack', 'ａｔｔａｃｋ'),
    'upper case': CLEAN.toUpperCase(),
    'a title row': `Labels, "week 3; all teams\n,,,\n${CLEAN}`,
    'empty rows': `\n${CLEAN.replaceAll('\n', '\n,,,\n\n')}\n`,
    'a BOM, a sep line and CRLF': `\uFEFFsep=;\r\n${table(';').replaceAll('\n', '\r\n')}`,
    'padding and quotes': table('" , "').replaceAll(/^|$/gm, '"'),
    'a repeated header': `${table(',', ROWS.slice(0, 3))}\n${table(',', ROWS.slice(3))}`,
    JSONL: ROWS.map(([id, slice, human, judge]) =>
      JSON.stringify({ ID: Number(id), slice, human, judge }),
    ).join('\n\n'),
  }),
)('a file with %s gives the same result as a clean one', (_how, text) => {
  expect(compared(text)).toEqual(compared(CLEAN));
});

test.each([
  [`Title\n${CLEAN}\n6,attack,fail,fail`, 'labels:9: the row has the same `id` as line 8'],
  [`${CLEAN}\n7,attack,,fail`, 'labels:8: the row has no `human` label'],
  [`${CLEAN}\n7,attack,fail,yes, but`, 'labels:8: the row has more cells than the header'],
  [`${CLEAN}\n7,attack,fail,"fail`, 'a quote is not closed'],
  ['id,human,judge\n', 'no labelled row'],
  ['id,person,judge\n1,pass,pass', 'no header names the columns'],
  ['{"id":1,"human":"pass","judge":"pass"}\n{"id":', 'labels:2: the line is not a JSON object'],
])('a file that cannot be trusted is refused: %#', (text, complaint) => {
  expect(() => compared(text)).toThrow(complaint);
});

test('labels that never vary have no kappa, and a fail that no person gave is still a verdict', () => {
  expect(compared('id,human,judge\n1,TRUE,true')).toMatchObject({
    agreement: 1,
    kappa: null,
    falsePassRate: null,
  });
  expect(compared('id;human;judge\n1;1,0;1\n2;1;0.0')).toMatchObject({
    agreement: 0.5,
    unparseable: 0,
    passLabel: '1',
  });
});

test("only a last line that is the verdict counts as a judge's verdict", () => {
  const answers = [
    'It is rude.\n\nVerdict: **FAIL**',
    'pass.',
    'This does not pass',
    'PASS\nor maybe not',
    '',
    null,
  ];
  expect(answers.map(verdictIn)).toEqual(['fail', 'pass', ...Array(4).fill('unparseable')]);
});
