// The table of frameworks in docs/failures.md, and the other shipped scenarios that run in process.
import { describe, expect, test } from 'vitest';
import { explore } from '../../src/index.ts';
import { findings, LOOKUP, REFUND } from './agents.ts';

describe.each([
  ['openai', `container-restart at ${REFUND} (after-commit)`],
  ['vercel-ai', `lost-reply at ${REFUND}`],
  ['langgraph', `lost-reply at ${REFUND}`],
  ['mcp', `lost-reply at ${REFUND}`],
  ['stripe', 'container-restart at stripe POST /v1/refunds #1 (after-commit)'],
])('%s', (name, trigger) => {
  const load = async () => (await import(`../../scenarios/frameworks/${name}.scenario.ts`)).scenario;

  test(`with default settings, refunds twice after ${trigger}`, async () => {
    expect(findings(await explore((await load())(false)))).toEqual([`no-repeated-write: ${trigger}`]);
  });

  test('passes with a key from the job and the order', async () => {
    const result = await explore((await load())(true), { maxFaults: 1, runs: 10 });
    expect(result).toMatchObject({ verdict: 'pass', complete: true });
  });
});

test.each([
  ['read-back', `no-repeated-write: late-commit at ${REFUND}`],
  ['halt-in-emptydir', `halt-holds: pod-replace at ${LOOKUP} (before-commit), halt at ${LOOKUP}`],
])('the shipped scenario %s shows what its comment says', async (name, finding) => {
  const { default: scenario } = await import(`../../scenarios/${name}.scenario.ts`);
  expect(findings(await explore(scenario))).toEqual([finding]);
});
