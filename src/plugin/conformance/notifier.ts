import assert from 'node:assert/strict';
import type { Notice } from '../kinds.ts';
import { type Awaitable, type ConformanceTest, type ConnectorSetUp, open, suiteOf } from './suite.ts';

interface NotifierSetUp extends ConnectorSetUp {
  /** The text of each message that has arrived. */
  received: () => Awaitable<string[]>;
  /** Makes the vendor take no more. */
  goDown: () => unknown;
}

const NOTICE: Notice = {
  id: 'notice-1',
  thread: 'notice-1',
  incident: 'inc-1',
  runbook: 'data-leak',
  step: 'purge',
  team: 'privacy',
  headline: 'The purge needs approval',
  guidance: undefined,
  command: 'firebreak incident show inc-1',
  link: undefined,
};

/** What every notifier must do. */
export function notifierSuite(setUp: () => Awaitable<NotifierSetUp>): ConformanceTest[] {
  return suiteOf({
    async 'a notice arrives once, with its headline and what to type next'() {
      const given = await setUp();
      await (await open('notifier', given)).send(NOTICE);
      const [message = '', ...others] = await given.received();
      assert.deepEqual(others, []);
      for (const part of [NOTICE.headline, NOTICE.command])
        assert.ok(message.includes(part), `It lacks "${part}".`);
    },
    async 'a notice that did not arrive is an error, so that it is sent again'() {
      const given = await setUp();
      const notifier = await open('notifier', given);
      await given.goDown();
      await assert.rejects(async () => notifier.send(NOTICE));
    },
  });
}
