import { expect, test } from 'vitest';
import { brokenAt, TIMED_AGENTS } from '../chaos/timed-agents.ts';

test.each(TIMED_AGENTS)('real and shortened time agree on $name', async (agent) => {
  const [real, fast] = await Promise.all(['real', 'fast'].map((pace) => brokenAt(pace, agent, 2)));
  expect([real.timing.time, fast.timing.time]).toEqual(['real', 'shortened']);
  expect(fast.broken).toEqual(real.broken);
});
