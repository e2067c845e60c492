import { expect, test } from 'vitest';
import { HeadCount } from '../../src/halts/head-count.ts';

const MINUTE_MS = 60_000;

const minutes = (since, until) => ({ since: since * MINUTE_MS, until: until * MINUTE_MS });

/** A replica's life, in minutes. With no end it still runs. */
function lived([from, to]) {
  const left_at = to === undefined ? null : to * MINUTE_MS;
  const lease_until = left_at ?? 1000 * MINUTE_MS;
  return { joined_at: from * MINUTE_MS, left_at, gone_at: null, lease_until, ended_epoch: left_at && 1 };
}

test.each([
  ['a pod that is replaced after it stops fills one place', [[0, 30], [31]], [0, 60], 1],
  ['a pod that is replaced before it stops fills one place', [[0, 30], [29]], [0, 60], 1],
  ['so does one that is rolled twice', [[0, 20], [19, 40], [39]], [0, 60], 1],
  ['two that started together fill two, though one has left', [[0, 3], [0.1]], [0, 60], 2],
  [
    'two that stopped together fill two',
    [
      [0, 30],
      [28, 30.1],
    ],
    [0, 60],
    2,
  ],
  ['two that ran together for longer than a rollout fill two', [[0, 50], [35]], [0, 60], 2],
  ['two places stay filled in the middle of a rollout', [[0, 30], [29], [0, 33], [32]], [31, 31.5], 2],
  ['a later restart takes nothing from a window', [[0, 24], [0, 20], [21], [24.5]], [22, 23], 2],
  ['a pod that joined after the window fills none of it', [[0], [61]], [0, 60], 1],
])('%s', (_name, lives, [since, until], places) => {
  expect(new HeadCount(lives.map(lived)).most(minutes(since, until))).toBe(places);
});

test.each([
  ['a restart is no shortage', [[0], [0, 20], [25]], undefined],
  ['a place that stays empty is one', [[0], [0, 20], [40]], 20],
  ['so is one that is empty to the end', [[0], [0, 45]], 45],
  ['so is one that got its guard late', [[0], [50]], 10],
  ['what came before the period is none', [[0], [15]], undefined],
  ['what comes after the period is none', [[0], [0, 55]], undefined],
  ['an agent that does not run at all has none', [[0, 20], [0, 20], [50], [50]], undefined],
])('of two places, %s', (_name, lives, minute) => {
  const since = new HeadCount(lives.map(lived)).shortSince(minutes(10, 60), 2);
  expect(since).toBe(minute && minute * MINUTE_MS);
});
