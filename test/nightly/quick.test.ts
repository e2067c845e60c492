// How much of what the full search finds in agents with hidden state does --quick find?
import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { explore } from '../../src/index.ts';
import { call, refund, scenarioOf } from '../chaos/agents.ts';
import { runsCosting } from '../support/properties.ts';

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

test('--quick finds every flaw that any error arms and sets off, and nothing that the full search does not', async () => {
  const tally = { found: 0, missed: [] };
  for (const agent of fc.sample(design, { numRuns: runsCosting(20), unbiased: true })) {
    const full = await explore(scenarioFor(agent), { runs: 0 });
    const quick = await explore(scenarioFor(agent), { quick: true });
    const mustAgree = full.verdict !== 'fail' || (agent.armedBy === 'any' && agent.setOffBy === 'any');
    expect([full.verdict, mustAgree ? full.verdict : 'pass'], JSON.stringify(agent)).toContain(quick.verdict);
    if (quick.verdict === 'fail') tally.found++;
    else if (full.verdict === 'fail') tally.missed.push(Object.values(agent).join(', '));
  }
  console.log(`--quick found ${tally.found} flaws, and missed ${tally.missed.length}:`, tally.missed);
});
