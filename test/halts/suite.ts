import { spawnSync } from 'node:child_process';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { forgetOldReplicas } from '../../src/halts/upkeep.ts';
import { thisProcess } from '../../src/pods/pid-space.ts';
import { call, HOUR, type NewDatabase } from '../store/app.ts';
import { LEASE_MS, openDesk, stoppedClocks } from './desk.ts';

/** What a halt's proof may say, on one kind of store. */
export function haltSuite(newDatabase: NewDatabase) {
  let database, fb;
  beforeEach(async () => {
    database = await newDatabase();
    stoppedClocks();
  });
  const open = async (replicas = 1) => (fb = await openDesk({ agents: { bot: { replicas } } }, database));
  const status = async () => (await fb.proof()).status;
  const gone = (replica, token?) =>
    fb.api(`POST agents/bot/replicas/${replica}/gone`, { reason: 'Its node burnt.' }, token);

  describe('scopes', () => {
    test('they add up, and only a resume narrows them', async () => {
      await open();
      const pod = await fb.started('a');
      const after = async (change) => (await change, (await pod.renew()).halts);
      expect(await after(fb.halt('writes'))).toEqual(['writes']);
      expect(await after(fb.halt(['lookup']))).toEqual(['writes', ['lookup']]);
      expect(await after(fb.halt(['refund', 'lookup']))).toEqual(['writes', ['lookup', 'refund']]);
      expect(await after(fb.halt('all'))).toEqual(['all']);
      expect(await after(fb.halt('writes'))).toEqual(['all']);
      expect(await after(fb.resume({ tools: ['lookup'] }))).toEqual(['all']);
      expect(await after(fb.resume({ scope: 'all' }))).toEqual(['writes', ['refund']]);
      expect(await fb.resume({ tools: ['lookup'] })).toMatchObject({ released: false });
      expect(await after(fb.resume({ scope: 'writes' }))).toEqual([['refund']]);
      expect(await after(fb.resume())).toEqual([]);
    });

    test('a list that would outgrow what a guard accepts is refused, and stays as it was', async () => {
      await open();
      const tools = Array.from({ length: 100 }, (_, n) => `tool-${n}`);
      await fb.pod('a').ask();
      await fb.halt(tools);
      expect(await fb.halt(['refund'])).toMatchObject({
        status: 400,
        error: expect.stringContaining('100 tools'),
      });
      expect((await fb.pod('a').ask()).halts).toEqual([tools]);
    });

    test('a mistyped tool is placed and unverified, until a call to a tool of that name is seen', async () => {
      await open();
      const pod = await fb.started('a');
      await fb.halt(['refnud', 'lookup']);
      expect((await pod.renew()).halts).toEqual([['refnud', 'lookup']]);
      expect(await fb.proof()).toMatchObject({
        status: 'partial',
        uncovered: [expect.stringMatching(/"refnud".*Did you mean "refund"\?/)],
      });
      await fb.add(call('c-1', { name: 'refnud', agent: 'other' }));
      expect(await status()).toBe('partial');
      await fb.add(call('c-1', { name: 'refnud' }));
      expect(await status()).toBe('holds');
    });
  });

  describe('a pod and its replacement count once', () => {
    const ENDINGS = {
      'is killed': async () => {},
      'says goodbye': (pod) => pod.leave(),
    };
    const orders = [
      ['halt', 'end', 'start'],
      ['end', 'halt', 'start'],
      ['end', 'start', 'halt'],
      ['halt', 'start', 'end'],
    ];
    const cases = Object.keys(ENDINGS).flatMap((ending) => orders.map((order) => [ending, order.join(', ')]));

    test.each(cases)('when it %s, in the order %s', async (ending, order) => {
      await open(2);
      const old = await fb.started('old');
      const running = new Set([old]);
      const moves = {
        halt: async () => (await fb.halt(), Promise.all([...running].map((pod) => pod.renew()))),
        end: async () => (running.delete(old), ENDINGS[ending](old)),
        start: async () => running.add(await fb.started('new')),
      };
      for (const move of order.split(', ')) await moves[move]();
      expect(await status()).not.toBe('holds');
      await fb.pass(LEASE_MS, ...running);
      expect((await fb.proof()).uncovered).toEqual(['bot should have 2 replicas, and 1 asked for a lease.']);
    });

    test('and a verified halt stays so at each moment of a restart', async () => {
      await open(2);
      const [a, b] = [await fb.started('a'), await fb.started('b')];
      await fb.halt('all');
      await Promise.all([a.renew(), b.renew()]);
      const [a2, b2] = [fb.pod('a2'), fb.pod('b2')];
      const moves = [
        () => a.leave(),
        () => a2.ask(),
        () => a2.ask(),
        () => b2.ask(),
        () => fb.pass(LEASE_MS, a2, b2),
      ];
      for (const [index, move] of moves.entries()) {
        await move();
        expect([index, await status()]).toEqual([index, 'holds']);
      }
    });
  });

  describe('a replica that is cut off', () => {
    test.each([
      ['writes', {}, 'holds'],
      [['refund'], {}, 'holds'],
      [['refund', 'lookup'], {}, 'partial'],
      ['all', {}, 'partial'],
      ['writes', { mode: 'observe' }, 'partial'],
      ['writes', { whenUnreachable: 'keep-last' }, 'partial'],
    ])('under %j with %j reads %s, however long ago that was', async (scope, settings, expected) => {
      await open();
      await fb.started('cut', settings);
      const sibling = await fb.started('sibling');
      await fb.pass(1000 * HOUR, sibling);
      await forgetOldReplicas(fb);
      await fb.halt(scope);
      await sibling.renew();
      const { status: actual, detail } = await fb.proof();
      expect([actual, detail.includes('(cut)')]).toEqual([expected, expected === 'partial']);
    });

    test('is stopped once it answers, or a responder says that it is gone, until it proves them wrong', async () => {
      await open();
      const pod = await fb.started('cut');
      await fb.halt('all');
      const [responder, viewer] = [await fb.tokenFor('responder'), await fb.tokenFor('viewer')];
      expect([(await gone('cut', viewer)).status, (await gone('cat', responder)).status]).toEqual([403, 404]);
      await gone('cut', responder);
      expect(await status()).toBe('pending');
      await fb.pass(LEASE_MS);
      expect(await fb.proof()).toMatchObject({
        status: 'holds',
        detail: '1 replica gone, as stated by responder (cut).',
      });
      const reasonFor = async (token) =>
        (await fb.api('GET agents/bot', undefined, token)).replicas[0].statement.reason;
      expect([await reasonFor(responder), await reasonFor(viewer)]).toEqual(['Its node burnt.', null]);
      expect((await fb.api('GET audit')).entries).toContainEqual(
        expect.objectContaining({ actor: 'responder', action: 'replicas.gone', object: 'bot/cut' }),
      );

      await pod.ask({ hears: false });
      await fb.pass(LEASE_MS);
      expect(await status()).toBe('partial');
      await pod.renew();
      await fb.pass(LEASE_MS);
      expect(await status()).toBe('holds');
    });

    test('is awaited if its first answer, which held the halt, never reached it', async () => {
      await open();
      await fb.halt('all');
      const pod = fb.pod('new');
      await pod.ask({ hears: false });
      await pod.ask({ hears: false });
      expect(await status()).toBe('pending');
    });

    test('is gone if its process was in this PID namespace, and has ended', async () => {
      await open();
      const { space, pid } = thisProcess();
      const ended = spawnSync('true').pid;
      await fb.started('ended', { process: { space, pid: ended } });
      await fb.started('elsewhere', { process: { space: '0'.repeat(16), pid: ended } });
      await fb.started('running', { process: { space, pid } });
      await fb.halt('all');
      await fb.pass(LEASE_MS);
      expect((await fb.proof()).uncovered).toEqual([expect.stringContaining('(elsewhere, running)')]);
    });
  });

  describe('a lapse', () => {
    test.each([10_000, -10_000])('is not judged by a wall clock that steps by %i ms', async (stepMs) => {
      await open();
      await fb.started('cut');
      await fb.pass(0);
      vi.setSystemTime(Date.now() + stepMs);
      await fb.halt();
      await fb.pass(LEASE_MS - 1);
      expect(await status()).toBe('pending');
      await fb.pass(1);
      expect(await status()).toBe('holds');
    });

    test('is watched afresh by a process that has just started, and one that marks it tells the others', async () => {
      const first = await open();
      await first.started('cut');
      await first.halt();
      await first.pass(LEASE_MS - 1);
      vi.setSystemTime(Date.now() + HOUR);
      const second = await openDesk({}, database, first.root);
      expect((await second.proof()).status).toBe('pending');
      await first.pass(1);
      expect((await second.proof()).status).toBe('holds');
    });

    test('is not marked by one server while the replica renews at another', async () => {
      const first = await open();
      const second = await openDesk({}, database, first.root);
      const pod = await second.started('a');
      await first.halt();
      for (const _ of [1, 2, 3]) {
        await first.pass(LEASE_MS - 1);
        await pod.ask({ hears: false });
      }
      expect(await status()).toBe('pending');
    });
  });
}
