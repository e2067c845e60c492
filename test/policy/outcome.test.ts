import { expect, test } from 'vitest';
import { Config } from '../../src/config/config.ts';
import { EventBuilder } from '../../src/policy/event-builder.ts';
import { Keyring } from '../../src/policy/keyring.ts';
import { readEvent } from '../../src/traces/formats/firebreak.ts';
import { toEvent } from '../../src/traces/formats/format.ts';

const config = Config.parse({
  agents: { bot: { sensitivity: 'confidential' } },
  tools: { pay: { sensitivity: 'restricted' }, lookup: { args: { page: { int: [0, 9] } } } },
});
const builder = new EventBuilder(config, new Keyring(['key']), 'bot');
const place = { trace_id: 'a'.repeat(32), span_id: 'b'.repeat(16), seq: 0, started_at: 0 };
const eventOf = (name, args = {}) =>
  builder.finish(builder.begin({ kind: 'tool', name, args }), place, { code: 'ok', duration_ms: 0 });
const admit = (fields) => toEvent(readEvent({ ...eventOf('lookup'), ...fields }), builder);

test('an outcome keeps its code and duration, and loses its message and prompt', () => {
  expect(admit({ code: 'timeout', duration_ms: 7, message: 'secret=123', prompt: 'secret' })).toEqual({
    ...eventOf('lookup'),
    code: 'timeout',
    duration_ms: 7,
  });
});

test.each([0, 3])('a retry count of %d is kept', (retry_count) => {
  expect(admit({ retry_count })).toMatchObject({ retry_count });
});

test.each([
  ['code', 'secret=123'],
  ['code', 'OK'],
  ['duration_ms', -1],
  ['duration_ms', 1.5],
  ['duration_ms', '7'],
  ['duration_ms', true],
  ['retry_count', true],
  ['retry_count', 4],
  ['retry_count', -1],
  ['trace_id', 'secret=123'],
  ['prompt_version', 'secret=123'],
  ['work_id', 'secret=123'],
])('%s: %j is rejected by its name, and not echoed', (field, value) => {
  expect(admit({ [field]: value })).toMatchObject({ message: `${field}: missing or not allowed` });
});

test('an event of a newer version is refused', () => {
  expect(admit({ v: 2 })).toMatchObject({ message: expect.stringContaining('a newer Firebreak') });
});

test('a tool field that breaks its type is dropped and counted', () => {
  expect(eventOf('lookup', { page: 'secret', other: 1 })).toMatchObject({
    args: {},
    dropped: ['args.page'],
    undeclared_args: 1,
  });
});

test("an event has the higher class of its agent's and its tool's, and a sender cannot lower it", () => {
  expect([eventOf('lookup').sensitivity, eventOf('pay').sensitivity]).toEqual(['confidential', 'restricted']);
  expect(admit({ sensitivity: 'public' })).toMatchObject({ sensitivity: 'confidential' });
});
