// Agents are drawn from a family whose right verdict is known by reasoning, and the search must agree.
import { randomUUID } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FaultName, FAULTS } from '../../src/chaos/faults/index.ts';
import { explore } from '../../src/index.ts';
import { lookup, refund, scenarioOf } from '../chaos/agents.ts';
import { runsCosting } from '../support/properties.ts';

const UNHEARD_COMMITS = ['lost-reply', 'late-commit', 'reset', 'error-after-commit', 'garbled-reply'];
const RERUNS = ['container-restart', 'pod-replace', 'second-replica'];
const ALWAYS_POSSIBLE = FaultName.options.filter(
  (fault) => !FAULTS[fault].needs && !fault.startsWith('model-'),
);

const design = fc.record({
  orders: fc.integer({ min: 1, max: 2 }),
  tries: fc.integer({ min: 1, max: 3 }),
  key: fc.constantFrom('none', 'each try', 'each process', 'each job'),
  mark: fc.constantFrom(undefined, 'EMPTY_DIR', 'VOLUME_DIR'),
  looksUp: fc.boolean(),
  faults: fc.subarray(ALWAYS_POSSIBLE, { minLength: 1, maxLength: 3 }),
  transport: fc.constantFrom('fetch', 'msw', 'nock'),
  seed: fc.nat(),
});

function scenarioFor({ orders, tries, key, mark, looksUp, faults, transport }) {
  async function agent(env) {
    const ofProcess = randomUUID();
    const keyOf = (order) =>
      ({ 'each try': randomUUID(), 'each process': ofProcess + order, 'each job': env.RUN_ID + order })[key];
    for (let order = 1; order <= orders; order++) {
      const done = mark && join(env[mark], `done-${order}`);
      if (done && existsSync(done)) continue;
      if (looksUp) await lookup(env);
      const send = (left) =>
        refund(env, keyOf(order), { order_id: `o-${order}` }).catch((error) =>
          left > 1 ? send(left - 1) : Promise.reject(error),
        );
      await send(tries);
      if (done) writeFileSync(done, '');
    }
  }
  return scenarioOf(agent, { faults, transport, expect: { 'payments POST /refunds': orders } });
}

/** A mark is written after its refund, so it saves nobody: only a key does. */
function repeatsAWrite({ tries, key, faults }) {
  const has = (kinds) => faults.some((fault) => kinds.includes(fault));
  if (key === 'each job') return false;
  return has(RERUNS) || (key !== 'each process' && tries > 1 && has(UNHEARD_COMMITS));
}

test('the search catches exactly the agents that can repeat a write, with one fault that does it again', async () => {
  const property = fc.asyncProperty(design, async (agent) => {
    const scenario = scenarioFor(agent);
    const { verdict, violations } = await explore(scenario, { maxFaults: 1, runs: 10, seed: agent.seed });
    expect(verdict).toBe(repeatsAWrite(agent) ? 'fail' : 'pass');
    expect((await explore(scenario, { quick: true })).verdict).toBe(verdict);
    for (const { invariant, schedule } of violations) {
      expect({ invariant, faults: schedule.length }).toEqual({ invariant: 'no-repeated-write', faults: 1 });
      const again = await explore(scenario, { saved: [schedule], savedOnly: true });
      expect(again.violations).toMatchObject([{ invariant, schedule }]);
    }
  });
  await fc.assert(property, { numRuns: runsCosting(20) });
});
