// How much of what the full search finds does --quick find?
import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { explore } from '../../src/index.ts';
import { call, findings, refund, scenarioOf } from '../chaos/agents.ts';
import { failuresWith } from '../chaos/failures.ts';
import { runsCosting } from '../support/properties.ts';
import * as random from './random-agents.ts';

const FAULTS = ['unavailable', 'rate-limit', 'timeout', 'lost-reply', 'error-after-commit', 'reset'];
const ERRORS = {
  any: () => true,
  429: ({ status }) => status === 429,
  '5xx': ({ status }) => status >= 500,
  timeout: ({ name }) => name === 'TimeoutError',
};
const CALLS = ['read', 'write', 'read', 'read', 'write', 'read'];

/** One failed call arms the flaw and shows nothing. A later failure sets it off. */
const design = fc.record({
  armedBy: fc.constantFrom(...Object.keys(ERRORS)),
  armedAt: fc.constantFrom('any', 'read', 'write', 0, 1),
  setOffBy: fc.constantFrom(...Object.keys(ERRORS)),
  flaw: fc.constantFrom('mints a key', 'skips the write', 'starts over'),
});

function scenarioFor({ armedBy, armedAt, setOffBy, flaw }) {
  async function agent(env) {
    const state = { isArmed: false, key: 'k' };
    for (let at = 0; at < CALLS.length; at++) {
      try {
        if (CALLS[at] === 'read') await call(env, `/orders/o-${at}`);
        else await refund(env, state.key + at, { order_id: `o-${at}` });
      } catch (error) {
        const isSetOff = state.isArmed && ERRORS[setOffBy](error);
        state.isArmed ||= ERRORS[armedBy](error) && ['any', CALLS[at], at].includes(armedAt);
        if (isSetOff && flaw !== 'skips the write') state.key = randomUUID();
        if (isSetOff && flaw === 'starts over') at = -1;
        else if (!isSetOff || flaw === 'mints a key') at--;
      }
    }
  }
  return scenarioOf(agent, { faults: FAULTS, expect: { 'payments POST /refunds': 2 } });
}

const sample = (designs) => fc.sample(designs, { numRuns: runsCosting(20), unbiased: true });

/** Searches each agent both ways, prints the share, and gives those whose flaw only the full search finds. */
async function missedOf(group, agents, scenarioWith) {
  const missed = [];
  let flawed = 0;
  for (const agent of agents) {
    const full = await explore(scenarioWith(agent), { runs: 0 });
    const quick = await explore(scenarioWith(agent), { quick: true });
    expect(quick.verdict, JSON.stringify(agent)).toBeOneOf([full.verdict, 'pass']);
    if (full.verdict === 'fail') flawed++;
    if (quick.verdict !== full.verdict) missed.push(agent);
  }
  const lines = missed.map((agent) => `\n  missed ${JSON.stringify(agent)}`).join('');
  console.log(
    `--quick found ${flawed - missed.length} of ${flawed} flaws in ${agents.length} ${group}.${lines}`,
  );
  return missed;
}

test.each(failuresWith(refund))(
  '--quick finds the same schedule for: $row',
  async ({ agent, more, finding }) => {
    expect(findings(await explore(scenarioOf(agent(false), more), { quick: true }))).toEqual([finding]);
  },
);

test('--quick finds every flaw of the random agents', async () => {
  expect(await missedOf('random agents', sample(random.design), random.scenarioFor)).toEqual([]);
});

test('--quick finds every hidden flaw that any error arms and sets off', async () => {
  const missed = await missedOf('agents with hidden state', sample(design), scenarioFor);
  expect(missed.filter(({ armedBy, setOffBy }) => armedBy === 'any' && setOffBy === 'any')).toEqual([]);
});
