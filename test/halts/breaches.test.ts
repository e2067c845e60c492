import { expect, test } from 'vitest';
import { call } from '../store/app.ts';
import { LEASE_MS, openDesk, stoppedClocks } from './desk.ts';

const write = (rest = {}) => call('c-1', { name: 'refund', started_at: Date.now(), ...rest });
const breached = (sentence) => ({ status: 'partial', uncovered: [expect.stringMatching(sentence)] });

async function halted(scope?: unknown) {
  stoppedClocks();
  const fb = await openDesk();
  const pod = await fb.started('pod-1');
  await fb.halt(scope);
  await pod.renew();
  return { ...fb, wait: (ms) => fb.pass(ms, pod) };
}

test('a write that got past a halt is named in its proof, for as long as that halt lasts', async () => {
  const fb = await halted();
  await fb.wait(20_000);
  const [trace] = await fb.add(write());
  const proof = await fb.proof();
  expect(proof).toMatchObject(breached(/bot wrote with refund under it, first at 2026-03-01T12:00:20/));

  await fb.wait(20_000);
  await fb.add(write());
  await fb.halt();
  await (await fb.started('pod-2', { mode: 'observe' })).leave();
  expect((await fb.proof()).uncovered).toEqual(proof.uncovered);

  await fb.purge({ subject: 'c-1' });
  expect(await fb.traces()).not.toContain(trace);
  expect(await fb.proof()).toMatchObject(breached(/held a write and was purged/));

  await fb.resume();
  await fb.halt();
  await fb.wait(20_000);
  expect(await fb.proof()).toMatchObject({ status: 'holds' });
});

test('early, refused, failed and undated writes, reads and other agents do not get past a halt', async () => {
  const fb = await halted();
  const placedAt = Date.now();
  await fb.wait(20_000);
  await fb.add(
    write({ started_at: placedAt - 1, duration_ms: 19_000 }),
    write({ started_at: placedAt + LEASE_MS }),
    write({ code: 'denied', refused: 'halt' }),
    write({ code: 'denied', refused: 'replay-write' }),
    write({ code: 'failed' }),
    write({ imported: true, duration_ms: undefined }),
    write({ name: 'lookup' }),
    write({ agent: 'other' }),
  );
  expect(await fb.proof()).toMatchObject({ status: 'holds' });
});

test('under a halt of some tools, only their writes count', async () => {
  const fb = await halted(['wire']);
  await fb.add(write({ name: 'wire' }));
  await fb.wait(20_000);
  await fb.add(write());
  expect(await fb.proof()).toMatchObject({ status: 'holds' });
  await fb.add(write({ name: 'wire' }));
  expect(await fb.proof()).toMatchObject(breached(/wrote with an undeclared tool/));
});

test('what an observing replica wrote under a halt is not held against it twice, or once that replica has left', async () => {
  const fb = await halted();
  const observer = await fb.started('pod-2', { mode: 'observe' });
  await fb.wait(20_000);
  await observer.renew();
  await fb.add(write());
  expect(await fb.proof()).toMatchObject(breached(/only observing/));
  await observer.leave();
  await fb.wait(20_000);
  expect(await fb.proof()).toMatchObject({ status: 'holds' });
  await fb.add(write());
  expect(await fb.proof()).toMatchObject(breached(/did not hold/));
});
