import { expect, test } from 'vitest';
import { Owners } from '../../src/drills/owners.ts';
import { stepOf } from '../support/parts.ts';

const CLEAN = { isPodGone: () => false, writes: () => [], copies: () => [] };

/** Owners who find these facts and are given these answers. `said` is each path that they post to. */
function owners(facts, answers) {
  const said = [];
  async function api(route, { params }) {
    const [method, path] = route.replaceAll(/:(\w+)/g, (_all, name) => params[name]).split(' ');
    return method === 'GET' ? answers[path.split('/').at(-1)] : said.push(path);
  }
  const played = new Owners({ as: () => api, facts: { ...CLEAN, ...facts }, mayResume: () => true });
  return { played, said };
}

const incidentWith = (step) => ({
  id: 'inc',
  windowEnd: 100,
  steps: [{ owner: 'on-call', askedAt: null, ...stepOf(step.action), ...step }],
});

test('a replica is stated gone only if its pod is, or its container was started again', async () => {
  const bot = {
    silent: ['pod-1-aaaaaa', 'pod-2-bbbbbb', 'pod-3-cccccc'],
    replicas: [{ name: 'pod-2-dddddd', isLive: true }],
  };
  const { played, said } = owners({ isPodGone: (pod) => pod === 'pod-1' }, { bot });
  await played.answer(incidentWith({ action: 'halt-tools', state: 'unverified', agent: 'bot' }));
  expect(said).toEqual(['agents/bot/replicas/pod-1-aaaaaa/gone', 'agents/bot/replicas/pod-2-bbbbbb/gone']);
});

test.each([
  [false, ['incidents/inc/steps/review/done']],
  [true, []],
])('an incomplete review is accepted unless it hides a repeat: %s', async (isRepeat, expected) => {
  const effects = { effects: [], totals: { undecided: 0 }, complete: false };
  const { played, said } = owners({ writes: () => [{ at: 50, sender: 'pod-1', isRepeat }] }, { effects });
  const incident = incidentWith({ id: 'review', action: 'review-effects', state: 'waiting', askedAt: 1 });
  await played.answer(incident);
  expect([said, played.hasGivenUpOn(incident.steps[0])]).toEqual([expected, isRepeat]);
});

test('a store that still holds a copy is not accepted', async () => {
  const stores = ['cache', 'exports'].map((name) => ({ name, needsAcceptance: true }));
  const answers = { effects: { totals: { undecided: 0 } }, receipts: { receipts: [{ id: 'p', stores }] } };
  const { played, said } = owners({ copies: () => ['cache/vip-7'] }, answers);
  await played.close(incidentWith({ action: 'purge-data' }));
  expect(said).toEqual(['purges/p/stores/exports/accept', 'incidents/inc/close']);
});
