import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Config } from '../../src/config/config.ts';
import { EventBuilder } from '../../src/policy/event-builder.ts';
import { idempotencyKey } from '../../src/policy/identity.ts';
import { Keyring, PSEUDONYM } from '../../src/policy/keyring.ts';
import { project } from '../../src/policy/projection.ts';
import { FieldTypes } from '../../src/policy/value-types.ts';

const keys = new Keyring(['first key']);
const kept = (type, value) => project(FieldTypes.parse({ x: type }), { x: value }, keys).values.x;

describe('a value is stored only if it fits its type', () => {
  test.each([
    ['bool', true, 'true'],
    ['date', '2026-01-31', '2026-13-45'],
    [{ int: [0, 3] }, 3, true],
    [{ int: [0, 3] }, 0, 1.5],
    [{ number: [0, 1] }, 0.5, Number.NaN],
    [{ enum: ['p1'] }, 'p1', 'p1 secret'],
    [{ pattern: 'JFK|SEA' }, 'SEA', 'JFK secret'],
    [{ pattern: 'a+', maxLength: 3 }, 'aaa', 'aaaa'],
    [{ pattern: '.+' }, 'a😀', 'a😀'.slice(0, 2)],
    [{ list: 'bool' }, [true], [true, 'secret']],
    [{ fields: { a: 'bool' } }, { a: true }, 'secret'],
  ])('%j keeps %j and drops %j', (type, good, bad) => {
    expect(kept(type, good)).toEqual(good);
    expect(kept(type, bad)).toBeUndefined();
  });
});

test('a getter that throws costs its own field and no other', () => {
  const raw = {
    get a() {
      throw new Error('secret');
    },
    b: true,
    c: 'secret',
  };
  expect(project(FieldTypes.parse({ a: 'bool', b: 'bool' }), raw, keys)).toEqual({
    values: { b: true },
    dropped: ['a'],
    undeclared: 1,
  });
});

test('a pseudonym is stable by value, differs by key, and is dropped with no key', () => {
  expect(kept('pseudonym', 7)).toMatch(PSEUDONYM);
  expect(kept('pseudonym', 7)).toBe(kept('pseudonym', '7'));
  expect(new Keyring(['second key']).pseudonym('7')).not.toBe(keys.pseudonym('7'));
  expect(project({ x: 'pseudonym' }, { x: 7 }, new Keyring([])).dropped).toEqual(['x']);
});

test('a reference is revealed by its own key, after a rotation too, and by no other', () => {
  const reference = keys.reference('re_123') ?? '';
  expect(reference).not.toContain('re_123');
  expect(new Keyring(['new key', 'first key']).reveal(reference)).toBe('re_123');
  expect(new Keyring(['new key']).reveal(reference)).toBeUndefined();
});

test.each(['', 'é'.repeat(512)])('the shortest and the longest reference are revealed', (text) => {
  expect(keys.reveal(keys.reference(text) ?? 'none')).toBe(text);
});

const config = Config.parse({
  tools: {
    refund: {
      identity: ['order'],
      args: { order: 'pseudonym', n: { int: [0, 9] } },
      result: { id: 'reference' },
    },
  },
});
const place = {
  trace_id: 'a'.repeat(32),
  span_id: 'b'.repeat(16),
  seq: 1,
  started_at: 0,
};

test('no marker survives in an event, wherever it is put, even by a sender that skips the policy', () => {
  const marked = fc.string().map((text) => `MARKER${text}`);
  const data = fc.anything({ key: fc.oneof(marked, fc.constantFrom('order', 'n', 'id')), values: [marked] });
  const builder = new EventBuilder(config, keys);
  fc.assert(
    fc.property(fc.oneof(marked, fc.constant('refund')), marked, data, data, (name, text, args, result) => {
      const call = builder.begin({ kind: 'tool', name, args, workId: text, promptVersion: text });
      const event = builder.finish(call, place, { code: 'ok', duration_ms: 0 }, result);
      const forged = { ...event, name, agent: text, dropped: [text], args: { order: text, [text]: text } };
      expect(JSON.stringify([event, builder.admit(forged)])).not.toContain('MARKER');
      expect(builder.admit(event)).toEqual(event);
    }),
  );
});

test('an idempotency key ignores wording, and changes with the identity or the job', () => {
  const key = (args, workId = 'job-1') =>
    idempotencyKey(config.tools.refund, { agent: 'bot', tool: 'refund', workId, args });
  expect(key({ order: 7, note: 'sorry' })).toBe(key({ order: '7', note: 'apologies' }));
  expect(new Set([key({ order: 7 }), key({ order: 8 }), key({ order: 7 }, 'job-2')]).size).toBe(3);
  expect(key({ note: 'no order' })).toBeUndefined();
});

test('with no declared identity, an argument whose name has a dot counts', () => {
  const key = (name) =>
    idempotencyKey(undefined, { agent: 'bot', tool: 'invite', workId: 'job-1', args: { 'user.name': name } });
  expect(new Set(['a', 'b', 'a'].map(key)).size).toBe(2);
});

test.each([
  [['order'], { order: null }, false],
  [['order'], { order: NaN }, false],
  [['order', 'line'], { order: null, line: NaN }, false],
  [['order', 'line'], { order: 7, line: null }, true],
  [['order'], { order: 0 }, true],
  [undefined, { order: null }, true],
])('empty fields alone are no identity: %j of %o', (identity, args, isIdentified) => {
  const policy = Config.parse({ tools: { refund: { identity } } });
  const call = new EventBuilder(policy, keys).begin({ kind: 'tool', name: 'refund', args });
  const key = idempotencyKey(policy.tools.refund, { agent: 'bot', tool: 'refund', workId: 'job-1', args });
  expect([call.identity !== undefined, key !== undefined]).toEqual([isIdentified, isIdentified]);
});

test('a result that is itself a Date is kept as a whole value', () => {
  expect(project({ $value: 'date' }, new Date(0), new Keyring([])).values).toEqual({
    $value: '1970-01-01T00:00:00.000Z',
  });
});
