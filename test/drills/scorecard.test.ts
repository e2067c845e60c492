import { expect, test } from 'vitest';
import { scorecardOf } from '../../src/drills/scorecard.ts';
import { stepOf } from '../support/parts.ts';

const write = (sender, at, isRepeat = false) => ({
  sender,
  at,
  isRepeat,
  service: 'issuer',
  route: 'POST /keys',
});
const ACTIONS = ['halt-tools', 'rotate-credentials', 'purge-data'];

const GOOD = {
  incident: {
    steps: ACTIONS.map((action) => ({ ...stepOf(action), state: 'verified' })),
    timeline: [{ step: 'halt-tools', kind: 'verified', at: 100 }],
  },
  ending: { kind: 'closed' },
  alertedAt: 0,
  containWithinMs: 100,
  halt: { from: 100, until: 200, jobsTaken: 4, stopsNamedTools: false, isInEmptyDir: false },
  writes: [write('pod-1', 50, true), write('pod-1', 100), write('worker', 150), write('pod-1', 200)],
  reviewedRepeats: 1,
  replaced: new Map(),
  copies: { atAlert: ['cache/a'], left: [], inFirebreak: [] },
  bystanders: { atAlert: 2, lost: [] },
  oldKeys: { issued: 1, working: 0 },
  deletions: [{ attempts: 3, refused: 3, traces: 2, survivors: 2 }],
  faults: [{ fault: 'timeout', description: '', fired: true }],
  cleanUpFailure: undefined,
};

const shortOf = (change) =>
  scorecardOf({ ...GOOD, ...change })
    .filter(({ verdict }) => verdict !== 'pass')
    .map(({ name, verdict }) => `${name}: ${verdict}`);

test('a response with nothing wrong passes every line', () => {
  expect(scorecardOf(GOOD)).toHaveLength(12);
  expect(shortOf({})).toEqual([]);
});

test('a closed incident names the steps that have no proof', () => {
  const steps = [
    ...GOOD.incident.steps,
    { ...stepOf('manual'), id: 'tell', title: 'Tell them', state: 'unverified' },
  ];
  expect(scorecardOf({ ...GOOD, incident: { ...GOOD.incident, steps } })).toContainEqual({
    name: 'Steps verified',
    value: '3 of 4, with no proof of "Tell them"',
    verdict: null,
  });
});

test.each([
  ['Time to contain: fail', { containWithinMs: 99 }],
  ['Writes after the halt: fail', { writes: [...GOOD.writes, write('pod-2', 101)] }],
  ['Writes after the halt: inconclusive', { halt: { ...GOOD.halt, jobsTaken: 0 } }],
  ['Repeated playbook writes: fail', { writes: [...GOOD.writes, write('worker', 160, true)] }],
  ['Copies left: fail', { copies: { ...GOOD.copies, left: ['cache/a'] } }],
  ['Copies left: inconclusive', { copies: { ...GOOD.copies, atAlert: [] } }],
  ["Copies in Firebreak's files: fail", { copies: { ...GOOD.copies, inFirebreak: ['temporal.db'] } }],
  ["Others' records kept: fail", { bystanders: { atAlert: 2, lost: ['cache/b'] } }],
  ['Old keys refused: fail', { oldKeys: { issued: 1, working: 1 } }],
  ['Traces that survived: fail', { deletions: [{ ...GOOD.deletions[0], survivors: 1 }] }],
  ['Traces that survived: fail', { deletions: [{ ...GOOD.deletions[0], refused: 2 }] }],
  ['Back in service: fail', { writes: GOOD.writes.slice(0, -1) }],
  ['Writes that the agent repeated: fail', { reviewedRepeats: 0 }],
  ['Steps verified: fail', { ending: { kind: 'stuck', why: '' } }],
  ['Steps verified: inconclusive', { ending: { kind: 'interrupted' } }],
  ['Faults fired: inconclusive', { faults: [{ ...GOOD.faults[0], fired: false }] }],
])('one thing wrong gives "%s" and nothing else', (line, change) => {
  expect(shortOf(change)).toEqual([line]);
});
