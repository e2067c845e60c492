import assert from 'node:assert/strict';
import type { PromptStore } from '../kinds.ts';
import {
  assertFails,
  type Awaitable,
  type ConformanceTest,
  type ConnectorSetUp,
  open,
  suiteOf,
} from './suite.ts';

const PROMPT = { name: 'support', label: 'production' };
const NUMBERS = Array.from({ length: 11 }, (_, index) => String(index + 1));

/** What every prompt store must do. `setUp` stores versions 1 and up of `support`, and labels the last `production`. */
export function promptSuite(setUp: (texts: string[]) => Awaitable<ConnectorSetUp>): ConformanceTest[] {
  const opened = async (): Promise<PromptStore> =>
    open('prompts', await setUp(NUMBERS.map((number) => `Text ${number}.`)));
  return suiteOf({
    async 'it lists versions oldest first, with 10 after 9'() {
      assert.deepEqual(await (await opened()).versions(PROMPT), NUMBERS);
    },
    async 'the label moves to an older version, and no version is lost'() {
      const prompts = await opened();
      await prompts.checkAccess?.();
      assert.equal(await prompts.live(PROMPT), '11');
      await prompts.makeLive(PROMPT, '10');
      await prompts.makeLive(PROMPT, '10');
      assert.equal(await prompts.live(PROMPT), '10');
      assert.deepEqual(await prompts.versions(PROMPT), NUMBERS);
    },
    async 'an unknown version or label is refused, and the label stays'() {
      const prompts = await opened();
      await assertFails(() => prompts.makeLive(PROMPT, '99'));
      await assertFails(() => prompts.live({ ...PROMPT, label: 'staging' }));
      assert.equal(await prompts.live(PROMPT), '11');
    },
  });
}
