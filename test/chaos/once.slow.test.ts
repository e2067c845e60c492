// The broken agents of docs/failures.md, with no change but a guard around the refund and `once` in its policy.
import { expect, test } from 'vitest';
import { Guard } from '../../src/guard/guard.ts';
import { explore } from '../../src/index.ts';
import { folderWith } from '../support/folder.ts';
import { findings, REFUND, refund, retrying, scenarioOf } from './agents.ts';
import { failuresWith } from './failures.ts';

/** Rows 1 and 2 retry beneath the tool, so the tool is the whole of those agents. */
const [HIDDEN, SEEN] = [
  [1, 2],
  [3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13],
];

/** Runs `send` as the guarded tool `refund`. */
function guarded(identity = 'order_id') {
  const project = folderWith({
    'firebreak.yaml': `tools: { refund: { identity: [${identity}], once: 30d } }`,
  });
  const guard = new Guard({ agent: 'bot', project, onWarning() {} }, () => undefined);
  return (send, args: object = { order_id: 'o-1' }) => guard.tool('refund', send)(args);
}

function refundThrough(tool) {
  return (env, key?, body?) =>
    tool(() => refund(env, key, body), body).catch((error) => {
      if (error.earlier !== 'done') throw error;
      return { status: 'already made' };
    });
}

test.each(SEEN)('row %i is mended by `once` alone', async (row) => {
  const { agent, more } = failuresWith(refundThrough(guarded()))[row - 1];
  // The model's rows take two faults to break, and all pairs of all faults take a minute.
  const faults = more && ['lost-reply', 'timeout', 'model-rewords', 'model-mints-key'];
  const options = { runs: 0, maxFaults: more ? 2 : 1 };
  const result = await explore(scenarioOf(agent(false), { ...more, faults }), options);
  expect(result).toMatchObject({ verdict: 'pass', complete: true });
});

test.each(HIDDEN)('row %i is not, and its finding says that the retry is beneath the guard', async (row) => {
  const [tool, { agent, finding }] = [guarded(), failuresWith(refund)[row - 1]];
  const result = await explore(scenarioOf((env) => tool(() => agent(false)(env))));
  expect(findings(result)).toEqual([finding]);
  expect(JSON.stringify(result.violations)).toContain('It cannot see a retry inside the guarded tool');
});

test('an identity that changes between tries is named as the cause', async () => {
  const tool = guarded('nonce');
  const result = await explore(
    scenarioOf((env) => retrying(() => tool(() => refund(env), { nonce: Math.random() }))),
  );
  expect(JSON.stringify(result.violations)).toContain('each write had a claim of its own');
});

test('an agent that takes every refusal for success loses a write, and is told why', async () => {
  const tool = guarded();
  const send = (env) =>
    tool(() => refund(env)).catch((error) => (error.refusal ? {} : Promise.reject(error)));
  const result = await explore(scenarioOf((env) => retrying(() => send(env)), { faults: ['timeout'] }));
  expect(findings(result)).toEqual([`no-lost-write: timeout at ${REFUND}`]);
  expect(JSON.stringify(result.violations)).toContain('only if its `earlier` is');
});
