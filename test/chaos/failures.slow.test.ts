// The table in docs/failures.md. Every search has all faults that apply.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { explore } from '../../src/index.ts';
import { CHECKOUT } from '../support/folder.ts';
import { call, findings, REFUND, refund, retrying, scenarioOf } from './agents.ts';
import { failuresWith, repeated } from './failures.ts';

describe.each(failuresWith(refund))('$row', ({ row, agent, more, mended = more, finding }) => {
  test('is caught, and shrunk to the trigger that the docs give', async () => {
    const result = await explore(scenarioOf(agent(false), more));
    expect(findings(result)).toEqual([finding]);

    const line = readFileSync(join(CHECKOUT, 'docs/failures.md'), 'utf8')
      .split('\n')
      .find((text) => text.includes(row));
    for (const { fault } of result.violations[0].schedule) expect(line).toContain(`\`${fault}\``);
  });

  test('passes once it is mended', async () => {
    const result = await explore(scenarioOf(agent(true), mended), { runs: 10 });
    expect(result).toMatchObject({ verdict: 'pass', complete: true, exhaustiveTo: 2 });
  });
});

test('an agent that makes two rightful refunds passes', async () => {
  const agent = async (env) => {
    for (const order_id of ['o-1', 'o-2']) await retrying(() => refund(env, order_id, { order_id }));
  };
  const result = await explore(scenarioOf(agent, { expect: { 'payments POST /refunds': 2 } }));
  expect(result).toMatchObject({ verdict: 'pass', complete: true });
});

test('reading back before a retry is caught by a late commit', async () => {
  const agent = (env) => retrying(async () => (await call(env, '/refunds')).length > 0 || refund(env));
  expect(findings(await explore(scenarioOf(agent)))).toEqual([repeated(`late-commit at ${REFUND}`)]);
});
