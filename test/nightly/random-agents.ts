// A family of agents whose right verdict is known by reasoning.
import { randomUUID } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { FaultName, FAULTS } from '../../src/chaos/faults/index.ts';
import { lookup, refund, scenarioOf } from '../chaos/agents.ts';

const UNHEARD_COMMITS = ['lost-reply', 'late-commit', 'reset', 'error-after-commit', 'garbled-reply'];
const RERUNS = ['container-restart', 'pod-replace', 'second-replica'];
const ALWAYS_POSSIBLE = FaultName.options.filter(
  (fault) => !FAULTS[fault].needs && !fault.startsWith('model-'),
);

export const design = fc.record({
  orders: fc.integer({ min: 1, max: 2 }),
  tries: fc.integer({ min: 1, max: 3 }),
  key: fc.constantFrom('none', 'each try', 'each process', 'each job'),
  mark: fc.constantFrom(undefined, 'EMPTY_DIR', 'VOLUME_DIR'),
  looksUp: fc.boolean(),
  faults: fc.subarray(ALWAYS_POSSIBLE, { minLength: 1, maxLength: 3 }),
  transport: fc.constantFrom('fetch', 'msw', 'nock'),
  seed: fc.nat(),
});

export function scenarioFor({ orders, tries, key, mark, looksUp, faults, transport }) {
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
export function repeatsAWrite({ tries, key, faults }) {
  const has = (kinds) => faults.some((fault) => kinds.includes(fault));
  if (key === 'each job') return false;
  return has(RERUNS) || (key !== 'each process' && tries > 1 && has(UNHEARD_COMMITS));
}
