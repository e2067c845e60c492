import { expect, test } from 'vitest';
import { responseTimes } from '../../src/drills/response-times.ts';
import { turnsOf } from '../../src/drills/turns.ts';
import { waitedMs } from '../../src/server/drill-chart.ts';

const TEAMS = {
  security: { members: ['guardian'], ackWithin: 100, escalateTo: 'on-call' },
  'on-call': { members: ['responder'], ackWithin: 50 },
};
const STEPS = ['drain', 'rotate'].map((id) => ({ id, owner: 'security' }));

/** Each entry is `[at, kind, actor, detail, step]`. */
function played(entries, teams = TEAMS) {
  const timeline = entries.map(([at, kind, actor = null, detail = null, step = 'drain']) => ({
    at,
    kind,
    actor,
    detail,
    step,
  }));
  const turns = turnsOf({ timeline, endedAt: 1000 }, STEPS, teams);
  return {
    lines: responseTimes(turns, teams, 1000).map(({ value, verdict }) => `${verdict}: ${value}`),
    clocks: Object.keys(teams).map((team) => waitedMs(turns, team, 1000)),
  };
}

const TAKEN_OVER = [
  [0, 'waiting'],
  [101, 'escalated'],
  [120, 'assigned', 'responder', 'To on-call.'],
  [200, 'done', 'responder'],
  [200, 'running'],
];

test('when a step escalates and is taken over, the silent team fails and its helper is charged from the escalation', () => {
  expect(played(TAKEN_OVER)).toEqual({
    lines: ['fail: none from security in 120 ms', 'pass: 19 ms, by responder of on-call'],
    clocks: [120, 99],
  });
});

test('a team that was passed over fails even if it set no time to answer in', () => {
  const { lines } = played(TAKEN_OVER, { ...TEAMS, security: { ...TEAMS.security, ackWithin: undefined } });
  expect(lines[0]).toBe('fail: none from security in 120 ms');
});

test('a team that hands a step on has answered, and the next one is timed from then', () => {
  const entries = [
    [0, 'waiting'],
    [90, 'assigned', 'guardian', 'To on-call.'],
  ];
  expect(played(entries)).toEqual({
    lines: ['pass: 90 ms, by guardian of security', 'fail: none from on-call in 910 ms'],
    clocks: [90, 910],
  });
});

test("an administrator's override is no answer of the team's", () => {
  const entries = [
    [0, 'waiting'],
    [30, 'skipped', 'admin'],
  ];
  expect(played(entries).lines).toEqual(['null: none from security in 30 ms']);
});

test("a team's clock runs on after it acknowledges, and counts waits that overlap once", () => {
  const entries = [
    [0, 'waiting'],
    [5, 'acknowledged', 'guardian'],
    [10, 'failed', null, null, 'rotate'],
    [20, 'running'],
    [30, 'running', null, null, 'rotate'],
  ];
  expect(played(entries).clocks).toEqual([30, 0]);
});
