import { beforeEach, describe, expect, test } from 'vitest';
import { captureGaps, foreignKeys, stillDelivering } from '../../src/halts/coverage.ts';
import { forgetOldReplicas, MAX_ENDED_REPLICAS } from '../../src/halts/upkeep.ts';
import { readReplicas } from '../../src/store/replicas.ts';
import { HOUR } from '../store/app.ts';
import { LEASE_MS, openDesk, START, stoppedClocks } from './desk.ts';

let fb;
beforeEach(async () => {
  stoppedClocks();
  fb = await openDesk();
});

const gaps = (since = START - HOUR, until = Date.now()) => captureGaps(fb, 'bot', { since, until });

describe('a gap', () => {
  test('runs from the last confirmed delivery of a silent replica to the end of its lease', async () => {
    const pod = await fb.started('a');
    await fb.pass(3000);
    await pod.ask({ capture: { undeliveredForMs: 1500 } });
    await fb.pass(LEASE_MS);
    expect(await gaps()).toEqual([
      'Replica a went silent, so its writes from 2026-03-01T12:00:01Z to 2026-03-01T12:00:08Z may be missing.',
    ]);
    expect([await gaps(START - HOUR, START + 1000), await gaps(START + 8001, START + HOUR)]).toEqual([
      [],
      [],
    ]);
  });

  test('is filled by a replica that comes back and delivers', async () => {
    const pod = await fb.started('a');
    await fb.pass(LEASE_MS);
    await pod.ask({ capture: { undeliveredForMs: 4000 } });
    expect(await stillDelivering(fb, 'bot', Date.now())).toEqual(['a']);
    await pod.ask();
    expect([await gaps(), await stillDelivering(fb, 'bot', Date.now())]).toEqual([[], []]);
  });

  test.each([{ mode: 'observe' }, { whenUnreachable: 'keep-last' }])(
    'of a silent replica with %o has no end until it is gone',
    async (settings) => {
      await fb.started('a', settings);
      await fb.pass(HOUR);
      expect(await gaps(Date.now() - 1000)).toEqual([expect.stringContaining('since 2026-03-01T12:00:00Z')]);
      await fb.api('POST agents/bot/replicas/a/gone', { reason: 'Its node was deleted.' });
      await fb.pass(HOUR);
      expect([(await gaps()).length, await gaps(Date.now() - 1000)]).toEqual([1, []]);
    },
  );

  test('is left by a goodbye only if events were undelivered', async () => {
    const [clean, stuck] = [await fb.started('clean'), await fb.started('stuck')];
    await fb.pass(3000);
    await clean.leave();
    await stuck.leave({ capture: { undeliveredForMs: 0 } });
    expect(await gaps()).toEqual([expect.stringMatching(/^Replica stuck left with events undelivered/)]);
  });

  test('is left by lost events, around the time of each loss and not between them', async () => {
    const pod = await fb.started('a');
    for (const lost of [1, 1, 1, 2]) {
      await fb.pass(2000);
      await pod.ask({ capture: { lost } });
    }
    expect([(await gaps()).length, await gaps(START + 3000, START + 5000)]).toEqual([2, []]);
  });

  test('does not cover the time in which the replica had acknowledged a halt of every write', async () => {
    const [obedient, deaf] = [await fb.started('obedient'), await fb.started('deaf')];
    await fb.halt();
    await obedient.renew();
    await deaf.ask({ hears: false });
    await fb.pod('newcomer').ask();
    await fb.pass(LEASE_MS);
    await fb.resume();
    expect(await gaps()).toEqual([expect.stringMatching(/^Replica deaf went silent/)]);
  });

  test('begins at a resume that a replica may have heard before it went silent', async () => {
    const pod = await fb.started('a');
    await fb.halt();
    await pod.renew();
    await fb.pass(1000);
    await fb.resume();
    await fb.pass(LEASE_MS);
    expect(await gaps()).toEqual([expect.stringContaining('from 2026-03-01T12:00:01Z')]);
  });

  test('is left by a replica that reports no capture, once a sibling does', async () => {
    const python = await fb.started('python', { capture: undefined });
    await fb.pass(1000, python);
    expect([await gaps(), await stillDelivering(fb, 'bot', Date.now() + 1)]).toEqual([[], []]);
    await fb.pass(1000, python, await fb.started('guarded'));
    expect(await gaps()).toEqual([expect.stringMatching(/^Replica python does not report its capture/)]);
  });
});

test.each([
  ['abcdef', 'pseudonym key abcdef, which this server lacks'],
  [null, 'no pseudonym key'],
])('a replica with the key %s is named for reviews, purges and status', async (keyId, words) => {
  await fb.started('ours');
  const pod = fb.pod('theirs');
  await pod.renew({ capture: { keyId } });
  const { replicas } = await fb.api('GET agents/bot');
  expect(replicas).toMatchObject([{ hasForeignKey: false }, { name: 'theirs', hasForeignKey: true }]);
  await fb.pass(1000);
  await pod.leave({ capture: { keyId } });
  const named = [expect.stringMatching(`^Replica theirs of bot .*${words}`)];
  const window = { since: START, until: Date.now() };
  expect([await gaps(), await foreignKeys(fb, undefined, window)]).toEqual([named, named]);
  expect(await foreignKeys(fb, 'other', window)).toEqual([]);
  expect(await foreignKeys(fb, 'bot', { since: START + 2000, until: START + HOUR })).toEqual([]);
});

describe('forgetting', () => {
  test('time forgets a replica that left cleanly, and none that is in doubt', async () => {
    await fb.started('silent');
    await (await fb.started('clean')).leave();
    await fb.pod('keyless').leave({ capture: { keyId: null } });
    await fb.pass(1000 * HOUR);
    const before = await gaps();
    await forgetOldReplicas(fb);
    expect((await readReplicas(fb.leases, 'bot')).map(({ name }) => name)).toEqual(['keyless', 'silent']);
    expect([before.length, await gaps()]).toEqual([2, before]);
  });

  test("time does not forget a replica that an incident's review counts", async () => {
    await (await fb.started('before')).leave();
    await fb.pass(2 * HOUR);
    const during = await fb.started('during');
    const { id } = await fb.api('POST incidents', { runbook: 'repeated-writes', inputs: { agent: 'bot' } });
    await during.leave();
    await fb.api(`POST incidents/${id}/cancel`, { reason: 'A false alarm.' });
    await fb.api('POST agents/bot/resume', { holder: id });
    await fb.pass(1000);
    await (await fb.started('after')).leave();
    await fb.pass(2 * HOUR);
    await forgetOldReplicas(fb);
    expect((await readReplicas(fb.leases, 'bot')).map(({ name }) => name)).toEqual(['during']);
  });

  test('past the bound the oldest become one replica, which keeps their gaps and blocks a halt as they did', async () => {
    await fb.started('first', { mode: 'observe' });
    await fb.pod('keyless').leave({ capture: { keyId: null } });
    for (const round of [1, 2]) {
      await fb.pass(HOUR);
      await Promise.all(Array.from({ length: MAX_ENDED_REPLICAS }, (_, n) => fb.pod(`p${round}-${n}`).ask()));
      await fb.pass(LEASE_MS);
      await forgetOldReplicas(fb);
      expect(await readReplicas(fb.leases, 'bot')).toHaveLength(MAX_ENDED_REPLICAS);
    }
    expect(await gaps(START, START + 1000)).toEqual([
      expect.stringMatching(/^Replica earlier-replicas went silent/),
      expect.stringMatching(/^Replica earlier-replicas .* no pseudonym key/),
    ]);
    const live = await fb.started('live');
    await fb.halt();
    await live.renew();
    expect((await fb.proof()).uncovered).toEqual([expect.stringContaining('(earlier-replicas)')]);
  });
});
