import { expect, test } from 'vitest';
import { waitedMs } from '../../src/console/game-day/waits.ts';
import { isItStopped, whatDidItDo, whatIsLeaked } from '../../src/console/incident/findings.ts';

const incident = (steps = []) => ({ id: 'inc-1', state: 'open', agents: ['bot'], steps });
const halt = (scope, status) => ({ holder: 'inc-1', scope, proof: { status, detail: '' } });
const step = (action, state) => ({
  id: action,
  action,
  state,
  endedAt: state === 'pending' ? null : 1,
  plan: null,
});
const store = (state, more = {}) => ({
  name: 'crm',
  state,
  left: 0,
  acceptedBy: null,
  needsAcceptance: false,
  ...more,
});
const shown = ({ look }) => `${look.tone}: ${look.label}`;

test.each([
  [[], 'bad: Not halted'],
  [[halt('writes', 'pending')], 'busy: Halting'],
  [[halt('writes', 'partial')], 'warn: Halt unverified'],
  [[halt(['refund'], 'holds')], 'warn: Partly halted'],
  [[halt(['refund'], 'holds'), halt('all', 'holds')], 'good: Halted'],
])('an agent is called halted only on proof of a whole halt (%#)', (halts, expected) => {
  expect(shown(isItStopped(incident(), [{ name: 'bot', halts }]))).toBe(expected);
});

test('one agent that still runs outweighs another that is halted', () => {
  const both = { ...incident(), agents: ['bot', 'mailer'] };
  expect(shown(isItStopped(both, [{ name: 'bot', halts: [halt('writes', 'holds')] }]))).toBe(
    'bad: Not halted',
  );
});

test('reviewed writes are not called settled while capture has a gap', () => {
  const effects = [{ repeats: null, outcome: 'ok', disposition: 'rightful' }];
  expect(shown(whatDidItDo(incident(), { effects, gaps: [] }))).toBe('good: 1 write');
  expect(shown(whatDidItDo(incident(), { effects, gaps: ['a'] }))).toBe('warn: 1 write');
});

const purged = step('purge-data', 'verified');

test.each([
  [[step('rotate-credentials', 'verified')], undefined, 'quiet: Data not checked'],
  [[step('purge-data', 'skipped')], undefined, 'warn: Not proven'],
  [[purged], [store('gone'), store('unreachable', { left: null })], 'bad: 1 store not clean'],
  [[purged], [store('held', { left: 3, acceptedBy: 'lead' })], 'warn: 3 copies left'],
  [[purged], [store('nothing-matched', { needsAcceptance: true })], 'warn: To be confirmed'],
  [[step('purge-data', 'unverified')], [store('gone')], 'warn: Not proven'],
  [[purged, step('rotate-credentials', 'pending')], [store('gone')], 'bad: Old keys'],
  [[purged, step('rotate-credentials', 'verified')], [store('gone')], 'good: Nothing in reach'],
])('what was skipped, unreachable or never looked at is not called clean (%#)', (steps, stores, expected) => {
  const receipts = stores ? [{ step: 'purge-data', stores, outOfReach: [] }] : [];
  expect(shown(whatIsLeaked(incident(steps), receipts))).toBe(expected);
});

test("a team's clock counts overlapping waits once, and runs while one is open", () => {
  const steps = [
    { id: 'a', owner: 'us' },
    { id: 'b', owner: 'us' },
    { id: 'c', owner: 'them' },
  ];
  const moves = [
    [0, 'c', 'waiting'],
    [10, 'a', 'waiting'],
    [15, 'b', 'waiting'],
    [20, 'a', 'running'],
    [30, 'b', 'skipped'],
    [90, 'a', 'failed'],
  ];
  const timeline = moves.map(([at, id, kind]) => ({ at, step: id, kind }));
  expect(waitedMs({ steps, timeline, endedAt: null }, 'us', 100)).toBe(30);
});
