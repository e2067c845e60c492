import fc from 'fast-check';
import { expect, test } from 'vitest';
import { explore } from '../../src/index.ts';
import { runsCosting } from '../support/properties.ts';
import { design, repeatsAWrite, scenarioFor } from './random-agents.ts';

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
