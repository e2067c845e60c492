import assert from 'node:assert/strict';
import {
  type Awaitable,
  type ConformanceTest,
  type ConnectorSetUp,
  open,
  settled,
  suiteOf,
} from './suite.ts';

interface SwitchSetUp extends ConnectorSetUp {
  /** Looks without the connector. It must be off at first. */
  isOn: () => Awaitable<boolean>;
}

/** What every switch must do. */
export function switchSuite(setUp: () => Awaitable<SwitchSetUp>): ConformanceTest[] {
  return suiteOf({
    async 'a hold turns it on, and a release turns it off, however often each is asked'() {
      const given = await setUp();
      const halter = await open('switch', given);
      const seen = async (): Promise<unknown[]> => {
        const { state, holders } = await settled(
          () => halter.read(),
          (reading) => reading.state !== 'stopping',
        );
        return [await given.isOn(), state === 'signalled' || state === 'stopped' ? 'on' : state, holders];
      };
      await halter.checkAccess?.();
      assert.deepEqual(await seen(), [false, 'off', []]);
      await halter.hold('inc-1');
      await halter.hold('inc-1');
      assert.deepEqual(await seen(), [true, 'on', ['inc-1']]);
      await halter.release('inc-1');
      await halter.release('inc-1');
      assert.deepEqual(await seen(), [false, 'off', []]);
    },
    async 'holders who arrive together are all kept, and it stays on until the last lets go'() {
      const given = await setUp();
      const halter = await open('switch', given);
      await Promise.all(['a', 'b', 'c'].map((holder) => halter.hold(holder)));
      await Promise.all(['a', 'c', 'stranger'].map((holder) => halter.release(holder)));
      const another = await open('switch', given);
      assert.deepEqual([(await another.read()).holders, await given.isOn()], [['b'], true]);
      await another.release('b');
      assert.equal(await given.isOn(), false);
    },
  });
}
