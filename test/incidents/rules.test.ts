import { expect, test } from 'vitest';
import { nextMove } from '../../src/incidents/steps/rules.ts';
import { allOf, judge, prove } from '../../src/proof.ts';

const GAP = 'The replica a-1 fell silent.';
const seen = (status, ...uncovered) => prove({ status, detail: 'Seen.', uncovered }, 7);

test.each([
  ['holds', [], 'verified', 'pass', 'gone', 'pass'],
  ['holds', [GAP], 'unverified', 'inconclusive', 'partial', 'fail'],
  ['partial', [], 'unverified', 'inconclusive', 'partial', 'fail'],
  ['pending', [], 'unverified', 'inconclusive', 'pending', 'inconclusive'],
  ['refuted', [], 'unverified', 'inconclusive', 'pending', 'inconclusive'],
  ['none', [], 'unverified', 'inconclusive', 'pending', 'inconclusive'],
])('%s, leaving out %j, is %s', (status, uncovered, ...judged) => {
  const observation = { status, detail: '', uncovered };
  expect(['effect', 'erasure'].flatMap((claim) => Object.values(judge(claim, observation)))).toEqual(judged);
});

test('several observations leave out all that any of them does', () => {
  const whole = { status: 'holds', detail: 'One.' };
  expect(prove(allOf([whole, { status: 'holds', detail: 'Two.', uncovered: [GAP] }]), 7)).toEqual({
    status: 'partial',
    detail: `One. Two. ${GAP}`,
    uncovered: [GAP],
    at: 7,
  });
});

const APPLIED = {
  outcome: 'applied',
  cause: null,
  trace: 'over',
  attempts: 1,
  ageMs: 10,
  timeoutMs: 100,
  accepted: [],
};
const REVIEW = { waitsForProof: true };
const unreadable = { ...seen('none'), status: 'unreadable' };

test.each([
  ['running', seen('holds'), {}, 'verified'],
  ['running', seen('holds', GAP), {}, 'unverified'],
  ['running', seen('pending'), {}, 'poll'],
  ['running', seen('pending'), { ageMs: 100 }, 'unverified'],
  ['running', seen('refuted'), { mustLast: true }, 'failed'],
  ['verified', seen('pending'), {}, 'unverified'],
  ['verified', unreadable, {}, 'unverified'],
  ['verified', seen('refuted'), {}, 'failed'],
  ['verified', seen('refuted'), { mustLast: true }, 'apply'],
  ['failed', unreadable, {}, 'failed'],
  ['unverified', seen('holds'), {}, 'verified'],
  ['running', seen('refuted'), REVIEW, 'waiting'],
  ['running', seen('holds', GAP), REVIEW, 'waiting'],
  ['verified', seen('holds', GAP), REVIEW, 'waiting'],
  ['running', seen('holds', GAP), { ...REVIEW, accepted: [GAP] }, 'unverified'],
  ['running', seen('refuted', GAP), { ...REVIEW, accepted: [GAP] }, 'waiting'],
  ['unverified', seen('holds', GAP, 'Another.'), { ...REVIEW, accepted: [GAP] }, 'waiting'],
  ['running', seen('refuted'), { outcome: 'unknown' }, 'unknown'],
  ['running', seen('refuted'), { outcome: 'unknown', isRepeatable: true }, 'apply'],
  ['running', seen('refuted'), { outcome: 'unknown', isRepeatable: true, attempts: 4 }, 'unknown'],
  ['running', seen('refuted'), { outcome: null }, 'apply'],
  ['running', seen('refuted'), { outcome: null, trace: 'orphaned' }, 'poll'],
  ['running', seen('none'), { outcome: null, trace: 'orphaned' }, 'unknown'],
])('row %#: a %s step goes on as its reading allows', (state, reading, rest, expected) => {
  const move = nextMove({ ...APPLIED, state, reading, ...rest });
  expect(move.state ?? move).toBe(expected);
});
