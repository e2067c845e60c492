import { expect, test } from 'vitest';
import { Gate } from '../../src/config/datasets.ts';
import { isFitForBaseline, reportOf } from '../../src/datasets/report.ts';
import { replyIn } from '../../src/datasets/running/model-relay.ts';
import { drawSample } from '../../src/datasets/sample.ts';
import { wilson } from '../../src/datasets/statistics.ts';

const VERDICTS = { p: 'pass', f: 'fail', i: 'inconclusive', w: 'withdrawn' };
const RUN = { dataset: 'd', startedAt: 0, mode: 'recorded' };
const casesOf = (letters, slice = 'random') =>
  letters.split('').map((letter, at) => ({
    id: `${slice}-${at}`,
    digest: `${slice}-${at}`,
    slice,
    verdict: VERDICTS[letter],
    reasons: [],
  }));
const report = (letters, gate?, before?) =>
  reportOf(
    RUN,
    casesOf(letters),
    { random: gate && Gate.parse(gate) },
    before && { ...RUN, cases: casesOf(before) },
  );

test.each([
  [81, 263, 0.2553, 0.3662],
  [15, 148, 0.0624, 0.1605],
  [0, 20, 0, 0.1611],
  [1, 29, 0.0061, 0.1718],
])('the Wilson interval of %i in %i is %f to %f', (successes, trials, low, high) => {
  expect(wilson(successes, trials)).toEqual({ low: expect.closeTo(low, 4), high: expect.closeTo(high, 4) });
});

test.each([
  ['pppp', undefined, undefined, 'pass'],
  ['pppf', undefined, undefined, 'fail'],
  ['pppi', undefined, undefined, 'inconclusive'],
  ['pppw', undefined, undefined, 'pass'],
  ['ww', undefined, undefined, 'inconclusive'],
  ['pppf', { minPassRate: 0.75 }, undefined, 'pass'],
  ['ppif', { minPassRate: 0.75 }, undefined, 'inconclusive'],
  ['piff', { minPassRate: 0.75 }, undefined, 'fail'],
  ['pppp', { minLowerBound: 0.5 }, undefined, 'pass'],
  ['ppp', { minLowerBound: 0.5 }, undefined, 'fail'],
  ['ppw', { minCases: 3 }, undefined, 'inconclusive'],
  ['pp', { minLowerBound: 0.9, minCases: 50 }, undefined, 'inconclusive'],
  ['pfff', { minLowerBound: 0.9, minCases: 50 }, undefined, 'fail'],
  ['pf', { minCases: 50 }, undefined, 'fail'],
  ['pf', { maxRegressions: 0 }, 'pf', 'pass'],
  ['fp', { maxRegressions: 0 }, 'pf', 'fail'],
  ['ip', { maxRegressions: 0 }, 'pf', 'inconclusive'],
  ['pf', { maxRegressions: 0 }, undefined, 'inconclusive'],
])('cases %s under the gate %j, after %s, give %s', (letters, gate, before, verdict) => {
  expect(report(letters, gate, before).verdict).toBe(verdict);
});

test('a hundred good cases of one slice do not hide one bad case of another', () => {
  const gates = { random: Gate.parse({ minPassRate: 0.9 }), complaint: Gate.parse({ minPassRate: 0.9 }) };
  const blended = reportOf(RUN, [...casesOf('p'.repeat(100)), ...casesOf('f', 'complaint')], gates);
  expect(blended).toMatchObject({ verdict: 'fail', slices: [{ passRate: 1 }, { passRate: 0 }] });
});

test('two runs with the same pass rate are compared case by case', () => {
  expect(report('fpp', {}, 'pfpp')).toMatchObject({
    slices: [{ regressed: 1, mended: 1 }],
    against: { dropped: ['random-3'] },
  });
});

test('a run that breaks a regression gate does not become the baseline', () => {
  const gate = { maxRegressions: 0 };
  const isFit = (letters) => isFitForBaseline(report(letters, gate, 'pf'), { random: Gate.parse(gate) });
  expect(['pf', 'ff', 'if'].map(isFit)).toEqual([true, false, false]);
});

test('a sample is uniform over seeds, and the same for one seed in any order', () => {
  const ids = ['a', 'b', 'c', 'd', 'e'];
  const pairs = Array.from({ length: 5000 }, (_, seed) => drawSample(ids, 2, seed).toSorted().join(''));
  const counts = [...new Set(pairs)].map((pair) => pairs.filter((one) => one === pair).length);
  expect(counts).toHaveLength(10);
  // Chi-squared with nine degrees of freedom passes 27.9 one time in a thousand.
  expect(counts.reduce((sum, seen) => sum + (seen - 500) ** 2 / 500, 0)).toBeLessThan(27.9);
  expect(drawSample(ids.toReversed(), 3, 7)).toEqual(drawSample(ids, 3, 7));
});

test("a model's reply is read from either API, whole or streamed", () => {
  const output = [{ type: 'reasoning' }, { type: 'message', content: [{ text: 'Hi there' }] }];
  const stream = (...parts) =>
    `${parts.map((part) => `data: ${JSON.stringify(part)}\n\n`).join('')}data: [DONE]\n\n`;
  const bodies = [
    JSON.stringify({ choices: [{ message: { content: 'Hi there' } }] }),
    stream(...['Hi', ' there'].map((content) => ({ choices: [{ delta: { content } }] }))),
    JSON.stringify({ output }),
    stream({ response: { output: [] } }, { delta: 'Hi' }, { response: { output } }),
  ];
  expect(bodies.map(replyIn)).toEqual(Array(4).fill('Hi there'));
});
