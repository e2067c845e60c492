import { setTimeout as realSetTimeout } from 'node:timers';
import { setInterval as every, setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { explore } from '../../src/index.ts';
import { refund, scenarioOf } from './agents.ts';

/** What an agent notes in its first run, each with the milliseconds that had passed. */
async function notesOf(act: (note: (what: string | boolean) => number) => unknown) {
  const runs = [];
  const agent = async (env) => {
    const [began, notes] = [Date.now(), []];
    runs.push(notes);
    await act((what) => notes.push(`${what} at ${Date.now() - began}`));
    await sleep(1000);
    await refund(env);
  };
  expect((await explore(scenarioOf(agent), { saved: [[]], savedOnly: true })).verdict).toBe('pass');
  return runs[0];
}

test('timers fire by when they are due, then by when they were set, with their arguments', async () => {
  const notes = await notesOf((note) => {
    for (const [name, ms] of Object.entries({ c: 20, a: 10, b: '10', now: undefined, huge: 2 ** 31 }))
      setTimeout(note, ms, name);
  });
  expect(notes).toEqual(['now at 0', 'huge at 1', 'a at 10', 'b at 10', 'c at 20']);
});

test('a timer is cleared by itself or by its number, and an interval from inside', async () => {
  const notes = await notesOf((note) => {
    clearTimeout(setTimeout(note, 1, 'cleared'));
    clearTimeout(Number(setTimeout(note, 1, 'cleared by number')));
    clearTimeout(undefined);
    const interval = setInterval(() => note('tick') === 2 && clearInterval(interval), 30);
  });
  expect(notes).toEqual(['tick at 30', 'tick at 60']);
});

test('a timer that is refreshed starts again, even after it has fired', async () => {
  const notes = await notesOf(async (note) => {
    const timer = setTimeout(note, 100, 'fired').unref();
    await sleep(50);
    timer.refresh();
    await sleep(150);
    note(timer.refresh().hasRef());
  });
  expect(notes).toEqual(['fired at 150', 'false at 200', 'fired at 300']);
});

test('a timer that sets itself again with no delay lets time pass', async () => {
  expect(
    await notesOf((note) => {
      const spin = () => setTimeout(spin);
      spin();
      setTimeout(note, 5, 'reached');
    }),
  ).toEqual(['reached at 5']);
});

test('the promised timers, and the other clocks, keep the same time', async () => {
  const notes = await notesOf(async (note) => {
    const [began, beganNs] = [performance.now(), process.hrtime.bigint()];
    note(await promisify(setTimeout)(10, 'promisified'));
    for await (const value of every(10, 'interval')) if (note(value) === 3) break;
    await sleep(500, undefined, { signal: AbortSignal.timeout(10) }).catch(() => note('aborted'));
    note(`${performance.now() - began} ms, ${process.hrtime.bigint() - beganNs} ns`);
  });
  expect(notes).toEqual([
    'promisified at 10',
    'interval at 20',
    'interval at 30',
    'aborted at 40',
    '40 ms, 40000000 ns at 40',
  ]);
});

test('a real timer from before the search can be cleared during it', async () => {
  const real = realSetTimeout(() => {}, 60_000);
  await notesOf(() => clearTimeout(real));
  expect(real).toHaveProperty('_destroyed', true);
});
