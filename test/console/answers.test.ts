import { expect, test } from 'vitest';
import { shippedPlugins } from '../../src/builtins/index.ts';
import { Config } from '../../src/config/config.ts';
import { assessAgent } from '../../src/server/console/agent-card.ts';
import { isItStopped, whatDidItDo, whatIsLeaked } from '../../src/server/console/answers.ts';
import { Readings } from '../../src/server/console/readings.ts';
import { unsearchedStores } from '../../src/server/console/unsearched-stores.ts';
import { barsOf, waitedMs } from '../../src/server/drill-chart.ts';
import { stepOf } from '../support/parts.ts';

const actions = shippedPlugins({ root: '.', config: Config.parse({}) });
const incident = (steps = []) => ({ id: 'inc-1', state: 'open', agents: ['bot'], steps });
const halt = (scope, status) => ({ holder: 'inc-1', scope, proof: status && { status, detail: '' } });
function card(halts, isFresh = true) {
  const read = { name: 'bot', halts, releasing: [], reading: { status: { replicas: [] }, isFresh } };
  return { ...read, assessment: assessAgent(read) };
}
const step = (action, state) => ({
  ...stepOf(action),
  agent: 'bot',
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
const shown = ({ tone, label }) => `${tone}: ${label}`;

test.each([
  [[], 'bad: Not halted'],
  [[halt('writes', 'pending')], 'busy: Halting'],
  [[halt('writes', 'partial')], 'warn: Halt unverified'],
  [[halt(['refund'], 'holds')], 'warn: Partly halted'],
  [[halt(['refund'], 'holds'), halt('all', 'holds')], 'good: Halted'],
])('an agent is called halted only on proof of a whole halt (%#)', (halts, expected) => {
  expect(shown(isItStopped(incident(), [card(halts)]))).toBe(expected);
});

test('with no fresh reading, an agent is neither halted nor running', () => {
  expect(
    [card([halt('all', null)], false), card([], false)].map(({ assessment }) => shown(assessment)),
  ).toEqual(['warn: Halt unverified', 'warn: Not read']);
});

test.each([
  ['open', [step('resume-tools', 'unverified')], 'warn: Resume unverified'],
  ['closed', [step('resume-tools', 'verified')], 'quiet: Resumed'],
  ['cancelled', [step('halt-tools', 'verified'), step('resume-tools', 'pending')], 'quiet: Was halted'],
])(
  'a resume says what its proof does, and no later halt changes an incident that has ended (%s)',
  (state, steps, expected) => {
    const now = card(state === 'open' ? [] : [halt('all', 'holds')]);
    expect(shown(isItStopped({ ...incident(steps), state }, [now]))).toBe(expected);
  },
);

test('a look that hangs is begun once, and its callers get the last reading', async () => {
  const readings = new Readings();
  let looks = 0;
  const look = () => (++looks === 1 ? Promise.resolve('first') : new Promise(() => {}));
  const read = async () => (await readings.read('bot', look)).value;
  expect([await read(), await read(), await read(), looks]).toEqual(['first', 'first', 'first', 2]);
});

test('one agent that still runs outweighs another that is halted', () => {
  const both = { ...incident(), agents: ['bot', 'mailer'] };
  expect(shown(isItStopped(both, [card([halt('writes', 'holds')])]))).toBe('bad: Not halted');
});

test.each([
  [{ writes: 1 }, [], 'good: 1 write'],
  [{ writes: 1 }, ['Capture has a gap.'], 'warn: 1 write'],
  [{ writes: 1, undecided: 1 }, [], 'warn: 1 write'],
  [{ writes: 2, possible: 1, undecided: 1 }, [], 'bad: 2 writes, 1 perhaps repeated'],
  [{ writes: 0 }, [], 'quiet: 0 writes'],
  [{ writes: 0 }, ['The window holds no trace of bot.'], 'warn: Not captured'],
])('writes are called settled only if all are listed and reviewed (%#)', (counts, missing, expected) => {
  const totals = { certain: 0, possible: 0, unknown: 0, undecided: 0, ...counts };
  const finding = whatDidItDo({ totals, missing, complete: missing.length === 0 });
  expect([shown(finding), finding.detail]).toEqual([expected, expect.stringContaining(missing.join())]);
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
  expect(shown(whatIsLeaked(incident(steps), receipts, []))).toBe(expected);
});

test.each([
  [[['crm']], 'warn: Not all searched'],
  [[['crm'], ['cache']], 'good: Nothing in reach'],
  [[undefined], 'good: Nothing in reach'],
])("a purge of some of an agent's stores is not called clean (%j)", (lists, expected) => {
  const project = { config: { agents: { bot: { stores: ['crm', 'cache'] } } } };
  const steps = lists.map((stores) => ({
    action: 'purge-data',
    with: { agent: 'bot', ...(stores && { stores }) },
  }));
  const unsearched = unsearchedStores(
    { project, plugins: actions },
    { inputs: {}, runbook: { inputs: {}, steps } },
  );
  const receipts = [{ step: 'purge-data', stores: [store('gone')], outOfReach: [] }];
  expect(shown(whatIsLeaked(incident([purged]), receipts, unsearched))).toBe(expected);
});

test('the purge of a cancelled incident is not still to come', () => {
  const cancelled = { ...incident([step('purge-data', 'pending')]), state: 'cancelled' };
  expect(shown(whatIsLeaked(cancelled, [], []))).toBe('bad: Not purged');
});

test('a bar lies inside the halt only if its writes did', () => {
  const writes = [5, 12, 13, 30, 47, 49, 55].map((at) => ({ at, isRepeat: at === 13 }));
  expect(barsOf({ startedAt: 0, haltedAt: 13, resumedAt: 47, writes }, 10)).toEqual([
    { from: 0, to: 10, firsts: 1, repeats: 0, isDuringHalt: false },
    { from: 10, to: 13, firsts: 1, repeats: 1, isDuringHalt: false },
    { from: 30, to: 40, firsts: 1, repeats: 0, isDuringHalt: true },
    { from: 47, to: 50, firsts: 2, repeats: 0, isDuringHalt: false },
    { from: 50, to: 60, firsts: 1, repeats: 0, isDuringHalt: false },
  ]);
});

test("a team's clock counts overlapping turns once, and runs while one is open", () => {
  const turns = [
    ['them', 0, null],
    ['us', 10, 20],
    ['us', 15, 30],
    ['us', 90, null],
  ];
  expect(
    waitedMs(
      turns.map(([team, since, until]) => ({ team, since, until })),
      'us',
      100,
    ),
  ).toBe(30);
});
