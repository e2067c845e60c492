import { Readable } from 'node:stream';
import { text as textOf } from 'node:stream/consumers';
import { inspect } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { plainRequest } from '../../src/chaos/transports/plain-request.ts';
import { responseOf } from '../../src/chaos/transports/text-response.ts';
import { json, toResponse } from '../../stubs/stub.ts';

/** What a client may do with a response. `held` is what it keeps from one step to the next. */
const STEPS = {
  text: (response) => response.text(),
  json: (response) => response.json(),
  bytes: async (response) => (await response.arrayBuffer()).byteLength,
  clone: (response) => response.clone().text(),
  head: ({ status, ok, headers }) => [status, ok, [...headers]],
  isUsed: (response) => response.bodyUsed,
  isLocked: (response) => response.body.locked,
  isStream: ({ body }) => [body instanceof ReadableStream, 'getReader' in body],
  inspect: (response) => inspect(response.body).split(',')[0],
  cancel: (response) => response.body.cancel(),
  read: (response) => response.body.getReader().read(),
  loop: (response) => textOf(response.body),
  pipe: (response) => textOf(response.body.pipeThrough(new TextDecoderStream())),
  wrap: (response) => new Response(response.body, response).text(),
  toNode: (response) => textOf(Readable.fromWeb(response.body)),
  keep: (response, held) => void (held.body = response.body),
  cancelKept: (_response, held) => held.body?.cancel(),
  iterate: (response, held) => void (held.chunks = response.body[Symbol.asyncIterator]()),
  peek: (response) => response.body[Symbol.asyncIterator]({ preventCancel: true }).return(),
  next: (_response, held) => held.chunks?.next(),
  leave: (_response, held) => held.chunks?.return(7),
};

async function outcomes(response, steps) {
  const [held, seen] = [{}, []];
  for (const step of steps) {
    try {
      seen.push(await STEPS[step](response, held));
    } catch (error) {
      seen.push(error.name);
    }
  }
  return seen;
}

test.each([200, 503])(
  'whatever a client does with a %i, it sees what a real Response shows',
  async (status) => {
    const reply = json({ error: 'ü' }, status, { 'retry-after': '1' });
    const names = Object.keys(STEPS);
    const pairs = names.flatMap((first) => names.map((second) => [first, second]));
    for (const steps of [
      ...pairs,
      ...names.map((last) => ['iterate', 'leave', last]),
      ...names.map((last) => ['keep', last, 'cancelKept']),
    ]) {
      const all = [...steps, 'isUsed', 'isLocked'];
      expect([all, await outcomes(responseOf(reply, ''), all)]).toEqual([
        all,
        await outcomes(toResponse(reply), all),
      ]);
    }
  },
);

test('a client that changes the data of one reply does not change the next', async () => {
  const text = '{"items":[{"id":1}],"__proto__":{"a":null}}';
  const read = () => responseOf({ status: 200, headers: {}, text }, '').json();
  (await read()).items[0].id = 2;
  expect(JSON.stringify(await read())).toBe(text);
});

const attempt = (read) => {
  try {
    return read();
  } catch (error) {
    return error.name;
  }
};

test("a request's headers are read, and refused, as `Headers` would", () => {
  const names = fc.constantFrom('Accept', 'accept', 'X-Id', 'x_id', 'constructor', 'a b', '');
  const values = fc.constantFrom('a', 'a b', ' a ', '', 'ü', '☃', 'a\nb', 'a\n', 7, undefined);
  fc.assert(
    fc.property(fc.dictionary(names, values, { maxKeys: 3 }), (headers) => {
      expect(attempt(() => new Map(Object.entries(plainRequest('/', { headers }).headers)))).toEqual(
        attempt(() => new Map(new Headers(headers))),
      );
    }),
    { numRuns: 500, seed: 1 },
  );
});
