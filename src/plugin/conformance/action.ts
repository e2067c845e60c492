import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { valueOrThrow } from '../../config/problems.ts';
import { prove } from '../../proof.ts';
import { UNIT_MS } from '../../time.ts';
import type { Action, ApplyContext, StepContext } from '../action.ts';
import { parseAction } from '../definitions.ts';
import { validate } from '../schemas.ts';
import { type Awaitable, type ConformanceTest, settled, suiteOf } from './suite.ts';

export interface ActionSetUp {
  action: Action;
  /** A step's `with`, for a world in which the action has work to do. */
  args?: object;
  /** Reads what the action changes, without the action. */
  world: () => unknown;
  root?: string;
  connect?: StepContext['connect'];
}

/** What every action that has a proof must do. It is called as Firebreak calls it. */
export function actionSuite(setUp: () => Awaitable<ActionSetUp>): ConformanceTest[] {
  return suiteOf({
    async 'plan and verify change nothing, and the proof does not hold before apply'() {
      const { action, context, world } = await prepare(await setUp());
      const before = await world();
      const { target } = await action.plan(context);
      assert.notEqual(prove(await action.verify(context, target)).status, 'holds');
      assert.deepEqual(await world(), before);
    },
    async 'apply changes the world, and the proof then holds'() {
      const { action, context, world } = await prepare(await setUp());
      const before = await world();
      await applyAndProve(action, context, (await action.plan(context)).target);
      assert.notDeepEqual(await world(), before);
    },
    async 'twice is the same as once, if it says that it is repeatable'() {
      const { action, context, world } = await prepare(await setUp());
      const { repeatable } = action;
      const { target } = await action.plan(context);
      await applyAndProve(action, context, target);
      const once = await world();
      // Firebreak applies no other action twice, and reads every proof again.
      if (typeof repeatable === 'function' ? repeatable(context.args) : repeatable)
        await action.apply(context, target);
      assert.equal(prove(await action.verify(context, target)).status, 'holds');
      assert.deepEqual(await world(), once);
    },
  });
}

async function applyAndProve(action: Action, context: ApplyContext, target: unknown): Promise<void> {
  await action.apply(context, target);
  const proof = prove(
    await settled(
      () => action.verify(context, target),
      ({ status }) => status !== 'pending',
    ),
  );
  assert.equal(proof.status, 'holds', `The proof is ${proof.status}: ${proof.detail}`);
}

async function prepare(
  setUp: ActionSetUp,
): Promise<{ action: Action; context: ApplyContext; world: () => Promise<unknown> }> {
  const { args = {}, root = process.cwd() } = setUp;
  const action = valueOrThrow(parseAction(setUp.action, ['action']));
  const [id, now] = [`inc-${randomUUID().slice(-10)}`, Date.now()];
  const context: ApplyContext = {
    args: action.args ? valueOrThrow(await validate(action.args, args, ['args'])) : args,
    incident: { id, startedBy: 'test', openedAt: now, windowStart: now - UNIT_MS.h, windowEnd: null },
    stepId: 'step',
    requestId: `${id}.step`,
    timeoutMs: 60_000,
    signal: new AbortController().signal,
    root,
    connect:
      setUp.connect ?? (() => assert.fail('The action uses a connector, so `setUp` must give `connect`.')),
    recordProcess: async () => {},
  };
  return { action, context, world: async () => structuredClone(await setUp.world()) };
}
