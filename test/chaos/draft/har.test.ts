import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readHar } from '../../../src/chaos/draft/har.ts';
import { folderWith } from '../../support/folder.ts';

const read = (text: string) => readHar(join(folderWith({ 'a.har': text }), 'a.har'));
const harOf = (...entries) => JSON.stringify({ log: { entries } });
const entry = (url: string, reply: unknown, request = {}, response = {}) => ({
  request: { method: 'GET', url, ...request },
  response: { status: 200, content: { text: JSON.stringify(reply) }, ...response },
});

test('a reply keeps its ids, times and plain words, and is the last page', () => {
  const order = {
    id: 'ch_3NkX9a2eZvKYlo2C',
    total: 1250,
    note: 'Arrived damaged',
    at: '2026-01-01T10:00:00Z',
  };
  const text = Buffer.from(JSON.stringify({ data: [order], has_more: true })).toString('base64');
  const har = harOf(
    entry('https://shop.example/users/17/orders', {}, {}, { status: 503 }),
    entry('https://shop.example/users/18/orders?page=1', {}, {}, { content: { text, encoding: 'base64' } }),
    entry('https://shop.example/users/19/orders', { later: true }),
  );
  expect(read(`\uFEFF${har}`)).toEqual([
    {
      origin: 'https://shop.example',
      key: 'GET /users/:id/orders',
      status: 200,
      reply: { data: [order], has_more: false },
    },
  ]);
});

const basic = `Basic ${Buffer.from('me:swordfish').toString('base64')}`;

test.each([
  ['a bearer token', { headers: [{ name: 'Authorization', value: 'Bearer swordfish' }] }],
  ['a basic login', { headers: [{ name: 'authorization', value: basic }] }],
  ['a header', { headers: [{ name: 'X-Api-Key', value: 'swordfish' }] }],
  ['a cookie', { cookies: [{ name: 'a', value: 'swordfish' }] }],
  ['a cookie header', { headers: [{ name: 'Cookie', value: 'a=1; sid=swordfish' }] }],
  ['a query', { url: 'https://other.example/?access_token=swordfish' }],
  ['an address', { url: 'https://me:swordfish@other.example/' }],
  ['a form', { postData: { text: 'user=me&client_secret=swordfish' } }],
  ['a JSON body', { postData: { text: '{"login":{"userPassword":"swordfish"}}' } }],
])('what was sent as %s is left out of every path, key and value', (_how, request) => {
  const echo = { id: 'swordfish', text: 'You sent swordfish', swordfish: true, state: 'open' };
  const recorded = read(
    harOf(entry('https://a.example/hooks/swordfish', echo), entry('https://a.example/', {}, request)),
  );
  expect(JSON.stringify(recorded)).not.toContain('swordfish');
  expect(recorded[0]).toMatchObject({ key: 'GET /hooks/:id', reply: { state: 'open' } });
});

test.each([
  [{ refresh_token: 'abc' }, 'abc'],
  [{ credentials: { pair: ['abc'] } }, 'abc'],
  [{ cvc: 737 }, '737'],
  [{ name: 'DB_PASSWORD', value: 'abc' }, 'abc'],
  [{ id: 'sk_live_a1b2c3d4e5f6' }, 'a1b2'],
  [{ text: 'Use 9f8e7d6c5b4a39281706 to sign in' }, '9f8e'],
  [{ text: 'The password is abc' }, 'abc'],
  [{ link: 'https://me:abc@a.example/file?sig=abc' }, 'abc'],
  [{ owner: 'abc@mail.example' }, 'abc'],
])('%j loses its secret', (reply, secret) => {
  expect(JSON.stringify(read(harOf(entry('https://a.example/', reply))))).not.toContain(secret);
});

test.each([
  ['<html>', 'a.har: this is not a HAR file: it is not JSON.'],
  ['{"openapi":"3.0.0"}', 'a.har: this is not a HAR file: log.entries is required.'],
  [harOf({ request: { method: 'GET' } }), 'log.entries[0].request.url is required.'],
])('%s is refused with its cause', (text, message) => {
  expect(() => read(text)).toThrow(message);
});
