import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { RefusedError } from '../../src/guard/index.ts';
import { settled } from '../../src/policy/event.ts';
import { keyIdsIn } from '../../src/policy/keyring.ts';
import { folderWith } from '../support/folder.ts';
import { PATIENCE } from '../support/server.ts';
import { guardAtDesk } from './desk.ts';
import { JOB } from './guarded.ts';

const ORDER = { order: 'o-1' };

describe('what a replica says of its capture', () => {
  test('names its key, and tells waiting events from rejected ones', async () => {
    const { guard, desk, warnings } = await guardAtDesk();
    const refund = guard.tool('refund', () => ({}));
    expect((await desk.grant()).capture).toMatchObject({ undeliveredForMs: null, lost: 0 });
    desk.eventStatus = 503;
    await refund(ORDER);
    expect((await desk.grant()).capture).toMatchObject({ undeliveredForMs: expect.any(Number), lost: 0 });
    desk.eventStatus = 400;
    await vi.waitUntil(() => warnings.join().includes('rejected'), PATIENCE);
    desk.eventStatus = 200;
    await refund(ORDER);
    await guard.close();
    const [keyId] = keyIdsIn(desk.events);
    expect(desk.requests.at(-1).capture).toEqual({
      keyId,
      undeliveredForMs: null,
      lost: 4 - desk.events.length,
    });
  });

  test('is nothing when its events go to a file', async () => {
    const { desk } = await guardAtDesk({ file: join(folderWith({}), 'events.jsonl') });
    expect(await desk.grant()).not.toHaveProperty('capture');
  });
});

describe('the goodbye', () => {
  test('comes after a write in flight has ended and been delivered', async () => {
    const { guard, desk } = await guardAtDesk();
    await desk.grant();
    let finish;
    const write = guard.tool('refund', () => new Promise((resolve) => (finish = resolve)))(ORDER);
    await vi.waitUntil(() => finish, PATIENCE);
    const closed = guard.close();
    expect(await desk.grant()).toMatchObject({ leaving: false, writesInFlight: 1 });
    finish({});
    await Promise.all([write, closed]);
    expect(settled(desk.events)).toMatchObject([{ name: 'refund', code: 'ok' }]);
    expect(desk.requests.at(-1)).toMatchObject({
      leaving: true,
      writesInFlight: 0,
      capture: { undeliveredForMs: null, lost: 0 },
    });
  });

  test('says so when events are left behind', async () => {
    const { guard, desk } = await guardAtDesk();
    await desk.grant();
    desk.eventStatus = 503;
    await guard.tool('refund', () => ({}))(ORDER);
    await guard.close();
    expect(desk.requests.at(-1)).toMatchObject({
      leaving: true,
      capture: { undeliveredForMs: expect.any(Number) },
    });
  });

  test.each(['enforce', 'observe'])('ends every kind of call, with `lease: %s`', async (lease) => {
    const { guard, desk } = await guardAtDesk({ lease });
    await desk.grant();
    let signal;
    void guard.tool('lookup', (_args, context) => new Promise(() => ({ signal } = context)))({});
    await vi.waitUntil(() => signal, PATIENCE);
    await guard.close();
    const body = vi.fn();
    const calls = [guard.run(JOB, body), guard.model('gpt-4o', body), guard.tool('lookup', body)({})];
    await Promise.all(calls.map((call) => expect(call).rejects.toThrow(RefusedError)));
    expect([signal.aborted, body.mock.calls]).toEqual([true, []]);
  });
});
