import { expect, test } from 'vitest';
import { Config } from '../../src/config/config.ts';
import { parseOrThrow } from '../../src/config/problems.ts';
import { policyDigest } from '../../src/policy/policy.ts';
import { codeOfResult, resultThatFails } from '../../src/policy/returned-failure.ts';

const configWith = (tool) => parseOrThrow(Config, { tools: { pay: tool } }, 'config');
const toolWith = (failsWhen) => configWith({ failsWhen }).tools.pay;
const blocks = (text) => ({ content: [{ type: 'text', text }] });
const NOT_OK = { field: 'ok', equals: false };

test.each([
  [undefined, { isError: true }, 'failed'],
  [undefined, { is_error: true }, 'failed'],
  [undefined, { status: 'error', timeout_ms: 5 }, 'failed'],
  [undefined, '{"status": "ERROR", "timeout_ms": 5}', 'failed'],
  [undefined, { is_error: false, status: 'failed', error: 'The build failed.' }, 'ok'],
  [undefined, { isError: true, ...blocks('Request timed out') }, 'timeout'],
  [undefined, { status: 'error', error: { code: 'ETIMEDOUT' } }, 'timeout'],
  [undefined, 'The timeout is now 5 s.', 'ok'],
  ['^Error', 'Error: declined', 'failed'],
  ['^Error', 'Error: read timeout', 'timeout'],
  ['^Error', 'Error: read ECONNRESET', 'timeout'],
  ['^Error', 'Error: Request failed with status code 502', 'timeout'],
  ['^Error', 'Error: the order of 500 is cancelled', 'failed'],
  ['^Error', blocks('Error: declined'), 'failed'],
  ['^Error', 'No Error', 'ok'],
  [NOT_OK, { ok: false }, 'failed'],
  [NOT_OK, blocks('{"ok": false}'), 'failed'],
  [NOT_OK, { ok: true }, 'ok'],
  [NOT_OK, {}, 'ok'],
  [{ field: 'error' }, { error: { code: 5 } }, 'failed'],
  [{ field: 'error' }, { error: null }, 'ok'],
  [{ field: 'errors' }, { errors: [] }, 'ok'],
  [{ field: 'http.code', matches: '^4' }, { http: { code: 402 } }, 'failed'],
  [{ field: 'status', equals: 'refused' }, { status: 'error' }, 'ok'],
  [[NOT_OK, '^Error'], 'Error', 'failed'],
])('with failsWhen %j, the result %j is %s', (failsWhen, result, code) => {
  expect(codeOfResult(toolWith(failsWhen), result)).toBe(code);
});

test.each([
  [undefined],
  ['^Error'],
  [NOT_OK],
  [{ field: 'error' }],
  [{ field: 'a.b', matches: '^4' }],
  [[NOT_OK, 'x']],
])('with failsWhen %j, a replay has a result that fails', (failsWhen) => {
  const tool = toolWith(failsWhen);
  expect(codeOfResult(tool, resultThatFails(tool, { id: 1 }))).toBe('failed');
});

// A backtracking engine would not finish either of these.
test('patterns that backtrack without end in JavaScript give their answer', () => {
  const { args, failsWhen } = configWith({
    failsWhen: '(.*)*(error|failed)\\d',
    args: { name: { pattern: '([A-Za-z]+ ?)+' } },
  }).tools.pay;
  expect([args.name.pattern.test(`${'a'.repeat(63)}!`), args.name.pattern.test('Ab cd')]).toEqual([
    false,
    true,
  ]);
  expect(failsWhen.test(`${'x'.repeat(60_000)}error`)).toBe(false);
});

test.each([
  [{ failsWhen: '^(?!OK)' }, 'failsWhen has a lookahead'],
  [{ failsWhen: [{ field: 'a', matches: '(a)\\1' }] }, 'matches has a backreference'],
  [{ failsWhen: ['('] }, 'is not a valid regular expression'],
  [{ failsWhen: { field: 'ok', is: false } }, 'is not a known key'],
  [
    { args: { id: { pattern: '(a{100}){100}' } } },
    'pattern has a part that RE2 refuses (invalid repeat count)',
  ],
])('%j is refused with the cause', (tool, cause) => {
  expect(() => configWith(tool)).toThrow(cause);
});

test('a policy with patterns has the digest that its stored events carry', () => {
  expect(policyDigest(configWith({ failsWhen: '^Error/', args: { id: { pattern: 'o-\\d+' } } }))).toBe(
    'ca7fbdbba43da688',
  );
});
